"""What GPU and cloud nodes have, on the real driver: management functions, pods, partitions and dead rails."""

import json
import subprocess

import pytest

import simfw
from simfw import State, Width, run
from support import exporter
from support.exporter import Daemon, dump, wait_for
from support.health import config_flag, findings, until_findings, until_health
from support.umad import Program, Query

INIT_HCA, ACCESS_REG, PPCNT = 0x102, 0x805, 0x5008
COMPLETER_ABORT, MALFORMED_PACKET = 15, 18  # nonfatal and fatal
ROLE = "hca_device_role_info"


@pytest.fixture
def dump_as_nobody(as_nobody):
    """Through hca_exporter_umad, since that user can open neither umad nor the vital product data."""
    with Program(user="nobody") as program:
        program.ask(Query.LOCAL_NODE_INFO, device="no_such_device")
        yield lambda: dump(program.flag, **as_nobody)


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
        # A new folder counts as changing for up to 20 of these polls, and the tries then take 10.
        daemon.after_polls(32, "counters")
        tries = device.seen()[ACCESS_REG, PPCNT]
        # A back-off would try again in these polls.
        assert daemon.after_polls(34, "counters").get("hca_port_symbol_errors_total") is None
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


def check():
    return json.loads(exporter.run("check", "--json").stdout)


def test_what_died_before_anything_watched(tmp_path):
    polling, unmanaged, spare = simfw.load(3, board_id="UNLISTED")
    polling.set(state=State.DOWN)
    unmanaged.set(state=State.DOWN, physical_state=5)
    spare.set(state=State.DOWN, lid=0xffff)
    failed = simfw.Device(3).plug(refused_command=INIT_HCA)
    with Daemon(config_flag(tmp_path)) as daemon:
        until_health(daemon, lambda verdict: {f for f in findings(verdict) if f[0] != "firmware_health"} == {
            ("port_state", "critical", polling.name, 1), ("port_state", "critical", unmanaged.name, 1),
            ("device_present", "critical", failed.address, None)})


def test_an_unlisted_card_at_half_rate_is_a_note_until_a_twin_is_faster():
    simfw.load(board_id="UNLISTED", width=Width.X2)
    verdict = check()
    assert findings(verdict) == [] and "sold for half the rate" in str(verdict["notes"])
    simfw.Device(1).plug(board_id="UNLISTED")
    assert findings(check()) == [("link_width", "warning", "mlx5_0", 1)]


def test_switchdev_is_judged_by_its_cable(tmp_path):
    card = simfw.Device().plug(ethernet=1, vfs=2)
    run("devlink", "dev", "eswitch", "set", f"pci/{card.address}", "mode", "switchdev")
    run("ip", "link", "set", card.netdev, "up")
    with Daemon(config_flag(tmp_path)) as daemon:
        metrics = daemon.until_value(4, "hca_port_state", port="4")
        assert list(metrics.by("port", "hca_port_state")) == ["4"]
        daemon.until_value(1, "hca_port_interface_up", port="4", interface=card.netdev)
        until_findings(daemon)
        card.set(state=State.DOWN)
        until_findings(daemon, ("port_state", "critical", card.name, 4))


@pytest.fixture
def pod():
    run("rdma", "system", "set", "netns", "exclusive")
    run("ip", "netns", "add", "pod")
    run("ip", "netns", "attach", "host", "1")
    yield "pod"
    run("ip", "netns", "delete", "host")
    run("ip", "netns", "delete", "pod")
    # The kernel ends a namespace a moment later.
    wait_for(lambda: subprocess.run(["rdma", "system", "set", "netns", "shared"], capture_output=True).returncode == 0)


def test_a_pod_may_take_an_interface_and_then_its_adapter(tmp_path, pod):
    (card,) = simfw.load(ethernet=1)
    name, netdev = card.name, card.netdev
    run("ip", "link", "set", netdev, "up")
    config = "hold: 2s\ngrace: 0\nexpect: {devices: 1, active_ports: 1}\nthresholds: {device_present: {returns: 1}}"

    def until_noted(words):
        until_health(daemon, lambda verdict: verdict["status"] == "healthy" and words in str(verdict["notes"]))

    with Daemon(config_flag(tmp_path, config)) as daemon:
        until_findings(daemon)
        run("ip", "link", "set", netdev, "netns", pod)
        until_noted("a pod has its interface")
        run("rdma", "dev", "set", name, "netns", pod)
        until_noted("pod's network namespace")
        run("ip", "netns", "exec", pod, "rdma", "dev", "set", name, "netns", "host")
        run("ip", "-n", pod, "link", "set", netdev, "netns", "1")
        until_noted("left it so")
        run("ip", "link", "set", netdev, "up")
        daemon.until_value(4, "hca_port_state")
        until_findings(daemon)
        assert "CRITICAL" not in daemon.log.upper() and "dropped" not in daemon.log

        card.unbind()
        until_health(daemon, lambda verdict: ("device_present", "critical", name, None) in findings(verdict))


@pytest.mark.parametrize("bit", [COMPLETER_ABORT, MALFORMED_PACKET])
def test_a_pcie_error_is_found_though_the_driver_starts_over(tmp_path, bit):
    (card,) = simfw.load()
    with Daemon(config_flag(tmp_path)) as daemon:
        until_findings(daemon)
        card.inject_pcie_error(uncorrectable=1 << bit)
        until_health(daemon, lambda verdict: ("pcie_errors", "critical", card.name, None) in findings(verdict))
        wait_for(lambda: "device recovery successful" in run("dmesg"))
