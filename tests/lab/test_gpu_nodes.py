"""What GPU and cloud nodes have, on the real driver: management functions, pods, partitions and dead rails."""

import pwd
import shutil
import tempfile
from pathlib import Path

import pytest

import simfw
from simfw import State, run
from support import exporter
from support.exporter import BINARY, Daemon, dump
from support.umad import Program, Query

ACCESS_REG, PPCNT = 0x805, 0x5008
ROLE = "hca_device_role_info"


@pytest.fixture(autouse=True)
def leave_no_card():
    yield
    simfw.unload()


@pytest.fixture
def dump_as_nobody():
    """Through hca_exporter_umad, since that user can open neither umad nor the vital product data."""
    user = pwd.getpwnam("nobody").pw_uid
    with tempfile.TemporaryDirectory() as folder, Program(user="nobody") as program:
        shutil.chown(folder, user)
        binary = Path(shutil.copy(BINARY, folder))
        program.ask(Query.LOCAL_NODE_INFO, device="no_such_device")
        yield lambda: dump(program.flag, binary=binary, user=user, env={"STATE_DIRECTORY": folder})


def test_a_card_that_manages_switches_is_known_by_its_mark_and_left_alone(dump_as_nobody):
    (rail,) = simfw.load(board_id="UNLISTED")
    bridge = simfw.Device(1).plug(board_id="UNLISTED", vpd="MLX:MN=MLNX:SMDL=SW_MNG")
    for metrics in dump_as_nobody(), dump():
        assert metrics.labels(ROLE, device=rail.name)["role"] == "fabric"
        assert metrics.labels(ROLE, device=bridge.name)["role"] == "management"
        assert list(metrics.by("device", "hca_port_peer_info")) == [rail.name]
        assert metrics.labels("hca_port_source_info", device=bridge.name)["traffic"] == "sysfs"
    assert "manages the NVSwitches" in exporter.run("probe", bridge.name).stdout


def test_a_limited_member_of_the_first_partition_asks_with_its_full_key(dump_as_nobody):
    (device,) = simfw.load(pkey0=0x7fff, pkey2=0x8123)
    for metrics in dump(), dump_as_nobody():
        assert metrics.labels("hca_port_source_info")["traffic"] == "pma"
    assert device.get("pkey_violations") == 0


def test_counters_that_never_worked_are_left_alone_until_the_link_changes():
    (device,) = simfw.load(board_id="MT_0000001121")
    device.set(refused_register=PPCNT)
    with Daemon() as daemon:
        daemon.after_polls(6, "counters")
        tries = device.seen()[ACCESS_REG, PPCNT]
        # A back-off would try again by the eighth poll, and by the sixteenth.
        assert daemon.after_polls(12, "counters").get("hca_port_symbol_errors_total") is None
        assert device.seen()[ACCESS_REG, PPCNT] == tries > 0

        device.set(refused_register=0, state=State.INIT)
        daemon.until_value(0, "hca_port_symbol_errors_total")


def test_statistics_that_firmware_withholds_are_not_zero():
    (sound,) = simfw.load(ethernet=1, rx_bytes_phy=900)
    guest = simfw.Device(1).plug(ethernet=1)
    guest.set(refused_register=PPCNT)
    for device in sound, guest:
        run("ip", "link", "set", device.netdev, "up")
    metrics = dump()
    assert set(metrics.by("device", "hca_port_interface_speed_bytes_per_second")) == {sound.name, guest.name}
    assert metrics.by("device", "hca_port_ethernet_link_downs_total") == {sound.name: 0}
