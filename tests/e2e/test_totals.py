"""Totals outlive the daemon and the device's name, so that Prometheus never takes a fall for a reset."""

import os
import resource
import shutil
import signal
import struct
import zlib

import pytest

from support.exporter import Daemon, dump, run, wait_for
from support.net_files import add_roce_bond
from support.restarts import Restarts
from support.sysfs import write

TOP = 2**32
SYMBOLS, BYTES = "hca_port_symbol_errors_total", "hca_port_receive_bytes_total"
DROPS, LOSSES = "hca_port_hw_out_of_buffer_total", "hca_port_carrier_losses_total"
BOOT_ID = "proc/sys/kernel/random/boot_id"
WARNING = "the counters' totals"


@pytest.fixture
def state(tmp_path_factory):
    return tmp_path_factory.mktemp("state")


@pytest.fixture
def flags(node, state):
    node.write({BOOT_ID: "6f1c2b9e-0000-4000-8000-000000000001"})
    return [node.flag, f"--state.directory={state}"]


@pytest.fixture
def device(node):
    device = node.add()
    device.write_port(counters={"symbol_error": 5000})
    return device


def clear_under(daemon, device):
    """Leaves a total of 5007 at a reading of 7."""
    device.write_port(counters={"symbol_error": 7})
    daemon.until_value(5007, SYMBOLS)


def files(state):
    return {path.name: path.read_bytes() for path in state.glob("totals.*")}


def test_prometheus_sees_only_what_was_counted(node, flags, device, tmp_path_factory):
    add_roce_bond(node)
    write(node.sys / "class/net/ens2f0np0", {"carrier_down_count": 9})
    write(node.sys / "class/net/ens2f1np1", {"carrier_down_count": 2})
    device.write_port(counters={"port_rcv_data": 2**48}, hw_counters={"out_of_buffer": TOP - 10})
    with Restarts(tmp_path_factory.mktemp("prometheus"), *flags) as watched:
        device.write_port(counters={"symbol_error": 7, "port_rcv_data": 100}, hw_counters={"out_of_buffer": 5})
        write(node.sys / "class/net/ens2f0np0", {"carrier_down_count": 1})
        for total, name in (5007, SYMBOLS), (2**50 + 400, BYTES), (TOP + 5, DROPS):
            watched.daemon.until_value(total, name, device="mlx5_0")
        watched.daemon.until_value(12, LOSSES)

        watched.begin()
        for how in signal.SIGTERM, signal.SIGKILL:
            with watched.stopped(how):
                pass
        (node.devices / "mlx5_0").rename(node.devices / "ibp1s0")
        watched.daemon.until_value(5007, SYMBOLS, device="ibp1s0")
        watched.await_scrape()
        with watched.stopped(signal.SIGKILL):
            (node.devices / "ibp1s0").rename(node.devices / "mlx5_0")
        assert watched.increases() == {}

        with watched.stopped(signal.SIGKILL):
            device.write_port(counters={"symbol_error": 3, "port_rcv_data": 101}, hw_counters={"out_of_buffer": 7})
            write(node.sys / "class/net/ens2f1np1", {"carrier_down_count": 3})
        assert set(watched.increases()) == {SYMBOLS, BYTES, DROPS, LOSSES, "hca_port_bond_member_carrier_losses_total"}
        metrics = watched.daemon.scrape()
        assert [metrics.get(name, device="mlx5_0") for name in (SYMBOLS, BYTES, DROPS)] == [5010, 2**50 + 404, TOP + 7]
        assert metrics.get(LOSSES) == 13 and WARNING not in watched.daemon.log


def test_a_kill_straight_after_a_scrape_loses_nothing_that_it_showed(flags, device):
    total = 5000
    for reading in range(500, 0, -100):
        with Daemon(*flags) as daemon:
            assert daemon.scrape().get(SYMBOLS) == total
            device.write_port(counters={"symbol_error": reading})
            total += reading
            daemon.until_value(total, SYMBOLS)
            daemon.stop(signal.SIGKILL)
        # As if cleared again meanwhile, so that the next start cannot work the total out from an older file.
        device.write_port(counters={"symbol_error": 0})
        assert dump(*flags).get(SYMBOLS) == total
        device.write_port(counters={"symbol_error": reading})


@pytest.mark.parametrize("event, reading, total", [
    ("reload", 9, 5009), ("reload", 2, 2), ("boot", 9, 9), ("new card", 9, 9)])
def test_what_happened_to_the_device_meanwhile(node, flags, device, event, reading, total):
    with Daemon(*flags) as daemon:
        clear_under(daemon, device)
    if event == "reload":
        shutil.copytree(device.path.rename(node.root / "old"), device.path, symlinks=True)
    elif event == "boot":
        node.write({BOOT_ID: "6f1c2b9e-0000-4000-8000-000000000002"})
    else:
        device.write(node_guid="0002:c903:0009:0009")
    device.write_port(counters={"symbol_error": reading})
    with Daemon(*flags) as daemon:
        assert daemon.scrape().get(SYMBOLS) == total and WARNING not in daemon.log


def test_the_files_of_version_1_stay_readable(flags, device, state):
    """Made here by hand, so that a change of layout or keys cannot pass unnoticed and cost an upgrade its totals."""
    def fnv(key, text):
        for byte in text.encode() + b"\0":
            key = (key ^ byte) * 0x100000001b3 % 2**64
        return key

    def counter(*names):
        key = 0xcbf29ce484222325 ^ 1 << 32
        for name in names:
            key = fnv(key, name)
        return struct.pack("=4QIHH", key, 8000, 0, 0, 1, 1, 0)

    body = struct.pack("=4Q", device.path.stat().st_ino, fnv(0, device.pci.name), fnv(0, "0002:c903:0001:0001"), 6)
    body += b"mlx5_0" + struct.pack("=I", 2) + counter(SYMBOLS) + counter("hw_counters", "out_of_buffer")
    checked = struct.pack("=3Q", fnv(0, "6f1c2b9e-0000-4000-8000-000000000001"), 1, len(body)) + body
    (state / "totals.1").write_bytes(b"hcatotal" + struct.pack("=II", 1, zlib.crc32(checked)) + checked)
    metrics = dump(*flags)
    assert (metrics.get(SYMBOLS), metrics.get(DROPS)) == (13000, 8000)


@pytest.mark.parametrize("spoil, reason", [
    (lambda path: path.write_text("Not what it should be. " * 9), "they are damaged"),
    (lambda path: path.write_bytes(b"hcatotal" + bytes([99] * 99)), "they are of another version"),
    (os.mkfifo, "they are damaged"),
], ids=["foreign", "newer", "pipe"])
def test_bad_files_are_reported_and_replaced(flags, device, state, spoil, reason):
    for name in "totals.0", "totals.1":
        spoil(state / name)
    with Daemon(*flags) as daemon:
        clear_under(daemon, device)
        assert daemon.log.count(WARNING) == 1 and reason in daemon.log
    assert dump(*flags).get(SYMBOLS) == 5007


def test_a_folder_that_cannot_be_written_is_reported_once_and_used_when_it_can(node, flags, device, state):
    with Daemon(*flags, f"--state.directory={state}/missing/too") as daemon:
        clear_under(daemon, device)
        daemon.after_polls(3, "counters")
        assert daemon.log.count(WARNING) == 1
        (state / "missing").mkdir()
        wait_for(lambda: dump(node.flag, f"--state.directory={state}/missing/too").get(SYMBOLS) == 5007)


def test_a_write_that_fails_halfway_spoils_nothing(flags, device):
    with Daemon(*flags) as daemon:
        clear_under(daemon, device)
        resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, (1000, 1000))
        for reading in 8, 9:
            device.write_port(counters={"symbol_error": reading})
            daemon.until_value(5000 + reading, SYMBOLS)
        assert daemon.log.count("too large; a restart") == 1
    assert dump(*flags).get(SYMBOLS) == 5009


def test_a_resting_node_is_not_written_for_and_others_leave_its_files_alone(flags, device, state, tmp_path):
    with Daemon(*flags) as daemon:
        clear_under(daemon, device)
        daemon.after_polls(2, "counters")
        before = files(state)
        assert dump(*flags).get(SYMBOLS) == 5007
        assert dump(*flags, f"--output={tmp_path}/out.prom").log == ""
        assert " 5007\n" in (tmp_path / "out.prom").read_text()
        with Daemon(*flags) as second:
            wait_for(lambda: "another hca_exporter keeps its own there" in second.log)
        daemon.after_polls(3, "counters")
        assert files(state) == before


def test_dump_to_a_file_carries_on_from_run_to_run(flags, device, tmp_path):
    for reading, total in (5000, 5000), (7, 5007), (9, 5009), (1, 5010):
        device.write_port(counters={"symbol_error": reading})
        dump(*flags, f"--output={tmp_path}/out.prom")
        assert f'{SYMBOLS}{{device="mlx5_0",port="1"}} {total}\n' in (tmp_path / "out.prom").read_text()


def test_check_counts_what_came_after_the_daemon_stopped(flags, device):
    with Daemon(*flags) as daemon:
        device.write_port(counters={"symbol_error": 0})
        daemon.after_polls(2, "counters")
    device.write_port(counters={"symbol_error": 4321})
    result = run("check", *flags)
    assert result.returncode == 2 and "4321 symbol" in result.stdout.replace(",", ""), result.stdout
