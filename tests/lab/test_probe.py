"""The loopback probe on Soft-RoCE, whose verbs are real."""

import contextlib
import json
import math
import os
import pty
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

import simfw
from simfw import State, run
from support.exporter import BINARY, Daemon, wait_for
from support.tools import assert_promtool_accepts
from waits import await_perftest_server

BRIEF = "--probe.duration=10ms"
NONSTOP = ["--collector.disable-defaults", "--collector.probe", "--probe.initial-delay=0", "--probe.interval=1ms",
           BRIEF]
MESSAGE, LATENCY_MESSAGE, MTU = 256 * 1024, 2, 4096
NO_OBJECTS = {"pd": 1, "cq": 1, "qp": 1, "mr": 0, "ctx": 0}  # but the kernel's own, for management datagrams


def add(index):
    simfw.create_soft_roce(f"rxe{index}", f"dummy{index}", f"127.9.{index}.1/24")
    (Path("/sys/class/net") / f"dummy{index}/mtu").write_text("9000")  # Packets are what takes the time.


@pytest.fixture(autouse=True)
def leave_no_soft_roce():
    yield
    for parent in simfw.DEVICES.glob("*/parent"):
        simfw.delete_soft_roce(parent.parent.name, parent.read_text().strip())


@pytest.fixture
def rxe0():
    add(0)


@contextlib.contextmanager
def running(*command):
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def probe(*arguments, prefix=(), **options):
    command = [*prefix, BINARY, "probe", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)


def probe_json(*arguments, **options):
    result = probe("--json", *arguments, **options)
    assert result.stderr == ""
    return result.returncode, *json.loads(result.stdout)


def memlock(kibibytes):
    return ["prlimit", f"--memlock={kibibytes * 1024}", "setpriv", "--bounding-set=-ipc_lock"]


def objects(device="rxe0"):
    (counts,) = json.loads(run("rdma", "-j", "resource", "show", device))
    return {kind: counts[kind] for kind in NO_OBJECTS}


def counter(name, device="rxe0"):
    time.sleep(0.02)  # for the kernel's cache to lapse
    return int((simfw.DEVICES / device / "ports/1/hw_counters" / name).read_text())


@contextlib.contextmanager
def sweep_under_way():
    with running(BINARY, "probe", "rxe0", "--sweep", "--json", "--probe.duration=250ms") as sweep:
        wait_for(lambda: counter("sent_pkts") > 0)
        yield sweep


def outcome(process):
    (result,) = json.loads(process.communicate(timeout=60)[0])
    assert result["sweep"] == [] and "bandwidth_bytes_per_second" not in result
    return process.returncode, result["status"]


def until_status(daemon, status, device="rxe0"):
    return daemon.until_value(1, "hca_probe_status", device=device, status=status)


@pytest.mark.parametrize("operation", ["write", "read"])
def test_its_bytes_agree_with_the_packet_counters(rxe0, operation):
    status, result = probe_json(*["--read"] * (operation == "read"), prefix=memlock(8192))
    assert (status, result["status"], result["operation"]) == (0, "ok", operation)
    assert result["bandwidth_bytes_per_second"] > 0 and result["latency_seconds"] > 0
    assert "ceiling_bytes_per_second" not in result

    large, rest = divmod(result["bytes"], MESSAGE)
    small = rest // LATENCY_MESSAGE
    assert large + small == result["messages"]
    data_packets = large * MESSAGE // MTU + small
    # A read has one request. A write is acknowledged at its end, and by rxe after every 65 packets or so.
    others = counter("sent_pkts") - data_packets
    assert result["messages"] <= others <= result["messages"] + (data_packets // 64 if operation == "write" else 0)


def test_a_sweep_shows_progress_and_what_fits_the_default_memlock(rxe0):
    controller, terminal = pty.openpty()
    with open(controller, "rb", buffering=0) as screen, open(terminal, "wb") as stderr:
        result = subprocess.run([*memlock(8192), BINARY, "probe", "--sweep", BRIEF], stdout=subprocess.PIPE,
                                stderr=stderr, text=True, timeout=120)
        assert b"\r\x1b[Krxe0:1: measuring size 2 of 23..." in screen.read(4096)
    summary, _, *rows, advice = result.stdout.splitlines()
    assert result.returncode == 3 and summary.startswith("rxe0:1: write at best ")
    assert "stopped (memlock): messages of 8192 KiB need 17408 KiB" in advice and "limit is 8192 KiB" in advice
    assert [int(row.split()[0]) for row in rows] == [2**power for power in range(1, 23)]
    size, gigabits, millions = map(float, rows[5].split())
    assert math.isclose(gigabits * 1e9, millions * 1e6 * size * 8, rel_tol=0.01, abs_tol=1000)  # of six decimals

    status, whole = probe_json("--sweep", "--read", BRIEF, prefix=memlock(17408))
    assert (status, [row["message_bytes"] for row in whole["sweep"]]) == (0, [2**power for power in range(1, 24)])


def test_it_keeps_off_a_device_that_perftest_holds_and_forgets_in_the_end(rxe0):
    perftest = ["nice", "-19", "ib_write_bw", "-d", "rxe0", "-x", "1", "-s", "2", "-t", "1", "-D", "600", "-F"]
    with Daemon(*NONSTOP, "--probe.interval=200ms") as daemon:
        good = until_status(daemon, "ok")
        assert_promtool_accepts(good.text)
        assert good.get("hca_probe_success") == 1 and good.get("hca_probe_ceiling_bytes_per_second") is None
        assert good.get("hca_probe_bandwidth_bytes_per_second") > 0 and good.get("hca_probe_latency_seconds") > 0
        assert abs(good.get("hca_probe_timestamp_seconds") - time.time()) < 60

        with running(*perftest):
            await_perftest_server()
            with running(*perftest, "127.0.0.1"):
                assert until_status(daemon, "busy").get("hca_probe_success") != 0
                forgotten = daemon.until_value(None, "hca_probe_success")
                left = {name for name, _ in forgotten.samples("hca_probe_")}
                assert left == {"hca_probe_status", "hca_probe_bytes_total"}
                status, result = probe_json()
                assert (status, result["status"], result["bytes"]) == (3, "busy", 0)
                assert result["detail"].startswith("ib_write_bw (PID ")
                assert daemon.scrape().get("hca_probe_bytes_total") == forgotten.get("hca_probe_bytes_total")
        daemon.until_value(1, "hca_probe_success")


def test_a_job_that_begins_in_mid_run_ends_it_with_no_result(rxe0):
    with sweep_under_way() as sweep, running("ibv_rc_pingpong", "-d", "rxe0", "-g", "1"):
        assert outcome(sweep) == (3, "busy")


@contextlib.contextmanager
def ahead_of_other_programs():
    """This thread runs whenever it wakes, on the one CPU that the programs which it starts may use."""
    cpus = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cpus)})
    os.sched_setscheduler(0, os.SCHED_FIFO | os.SCHED_RESET_ON_FORK, os.sched_param(1))
    try:
        yield
    finally:
        os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
        os.sched_setaffinity(0, cpus)


def test_traffic_without_queue_pairs_counts_as_busy(rxe0):
    """However the host stalls the guest, a burst falls between the probe's two readings, which are 20 ms apart."""
    run("ip", "link", "set", "dummy0", "mtu", "65000")
    with socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as wire, ahead_of_other_programs():
        wire.bind(("dummy0", 0))
        for _ in range(3):
            with running(BINARY, "probe") as process:
                wait_for(lambda: all(wire.send(bytes(65000)) for _ in range(40)) and process.poll() is not None,
                         pause=0.01)
                assert "skipped (busy): the adapter is carrying" in process.stdout.read()
    assert counter("sent_pkts") == 0


def test_each_obstacle_is_named_and_is_no_failure(rxe0):
    def obstacle(**options):
        result = probe(**options)
        assert (result.returncode, result.stderr) == (3, "")
        return result.stdout.removeprefix("rxe0:1: skipped ")

    assert obstacle(prefix=memlock(64)).startswith(
        "(memlock): messages of 256 KiB need 2304 KiB of locked memory, and the limit is 64 KiB")
    assert obstacle(prefix=memlock(0)).startswith("(memlock)")
    (node,) = Path("/dev/infiniband").glob("uverbs*")
    node.chmod(0)
    assert obstacle(prefix=["setpriv", "--bounding-set=-dac_override"]).startswith(f"(permission): cannot use {node}")
    run("ip", "link", "set", "dummy0", "down")
    assert obstacle() == "(port_down): the port is down\n"

    with Daemon(*NONSTOP) as daemon:
        assert until_status(daemon, "port_down").get("hca_probe_success") is None


@pytest.mark.parametrize("node_type", ["4: RNIC", "7: unspecified"], ids=["iWARP", "EFA"])
def test_adapters_without_this_loopback_are_unsupported_and_spoil_no_verdict(rxe0, tmp_path, node_type):
    """The lab's kernel has neither driver, so Soft-RoCE wears their node type."""
    add(1)
    (tmp_path / "node_type").write_text(node_type + "\n")
    disguise = f'mount --bind {tmp_path}/node_type {simfw.DEVICES}/rxe0/node_type; exec "$@"'
    status, first, second = probe_json(BRIEF, prefix=["unshare", "--mount", "sh", "-ec", disguise, "sh"])
    assert (status, first["status"], second["status"], counter("sent_pkts")) == (0, "unsupported", "ok", 0)


def test_a_wrong_target_is_refused(rxe0):
    for arguments, complaint in [(["rxe9"], "no RDMA device 'rxe9'"), (["rxe0:2"], "rxe0 has no port 2"),
                                 (["rxe0:one"], "expected DEVICE or DEVICE:PORT"),
                                 (["rxe0", "--device.exclude=rxe"], "leaves out 'rxe0'"),
                                 (["--device.exclude=rxe"], "no RDMA port to probe")]:
        result = probe(*arguments)
        assert (result.returncode, result.stdout) == (3, "") and complaint in result.stderr
    assert counter("sent_pkts") == 0


def test_a_device_deleted_in_mid_run_ends_it(rxe0):
    with sweep_under_way() as sweep:
        simfw.delete_soft_roce()  # which returns only once the probe has let go
        assert outcome(sweep) == (3, "removed")


def test_a_port_that_goes_down_in_mid_run_is_no_failure(rxe0):
    with sweep_under_way() as sweep:
        run("ip", "link", "set", "dummy0", "down")
        assert outcome(sweep) == (3, "port_down")


def test_the_daemon_follows_hot_plug_and_keeps_the_library_quiet(rxe0):
    with Daemon(*NONSTOP, "--probe.duration=250ms", "--log.level=debug", env={"RDMAV_DRIVERS": "missing"}) as daemon:
        wait_for(lambda: counter("sent_pkts") > 0)
        simfw.delete_soft_roce()
        add(0)
        wait_for(lambda: counter("sent_pkts") > 0)
        run("rdma", "dev", "set", "rxe0", "name", "renamed")
        until_status(daemon, "ok", "renamed")
        assert "failed" not in daemon.log and "debug: the verbs library said: libibverbs: Warning" in daemon.log
        assert all(line.startswith("hca_exporter: ") for line in daemon.log.splitlines())


def test_the_daemon_waits_for_a_command_but_not_for_one_that_hangs(rxe0):
    add(1)
    with sweep_under_way() as sweep:
        child = int(Path(f"/proc/{sweep.pid}/task/{sweep.pid}/children").read_text())
        os.kill(child, signal.SIGSTOP)
        stopped_at = time.time()
        with Daemon(*NONSTOP, "--device.exclude=rxe0") as daemon:
            metrics = until_status(daemon, "ok", "rxe1")
            assert metrics.get("hca_probe_timestamp_seconds") > stopped_at + 2 and "stuck" not in daemon.log


def test_nothing_is_left_after_200_runs():
    # Two, so that one runs while the other waits for the next poll.
    for index in range(2):
        add(index)
    with Daemon(*NONSTOP, "--log.level=debug", prefix=memlock(8192)) as daemon:
        def others():
            return sum(not target.startswith("/sys/devices/") for target in daemon.descriptors())

        wait_for(lambda: daemon.log.count(" measured ") >= 4)
        at_first = others()
        wait_for(lambda: daemon.log.count(" measured ") >= 200, timeout=250, pause=0.5)
        for index in range(2):
            run("ip", "link", "set", f"dummy{index}", "down")
        daemon.until(lambda metrics: len(metrics.series("hca_probe_status", status="port_down")) == 2)

        assert daemon.status("VmPin") == 0 and "/dev/infiniband" not in Path(f"/proc/{daemon.pid}/maps").read_text()
        assert [objects(f"rxe{index}") for index in range(2)] == [NO_OBJECTS] * 2
        # Sockets come and go with each scrape and poll; a leaked one would stay.
        wait_for(lambda: others() <= at_first)
        assert not any(target.startswith("/dev/infiniband") for target in daemon.descriptors())
        assert len(daemon.descriptors()) < 60 and "failed" not in daemon.log and "memlock" not in daemon.log


def test_hardware_has_a_ceiling_and_may_hang_or_be_busy():
    hung, good = simfw.load(devices=2, umad=False, pcie_speed=1, pcie_width=1, xmit_rate=10**8)
    hung.set(stall=1)
    status, first, second = probe_json("--timeout=2s")
    assert (status, first["status"], second["status"]) == (2, "timeout", "busy")
    assert second["detail"].startswith("the adapter is carrying")
    assert second["ceiling_bytes_per_second"] == pytest.approx(0.9 * 250e6, rel=0.02)

    good.set(state=State.INIT)
    assert "the link is up, but the port is not active" in probe(good.name).stdout


def test_without_ib_uverbs_the_library_that_would_load_it_is_left_alone(rxe0, tmp_path):
    """No driver here can be had without that module, so its class is hidden."""
    def loads_the_library(*prefix):
        with tempfile.TemporaryDirectory() as logs:
            result = probe(BRIEF, prefix=[*prefix, "env", "LD_DEBUG=files", f"LD_DEBUG_OUTPUT={logs}/log"])
            loaded = "".join(log.read_text() for log in Path(logs).iterdir())
        return "libibverbs" in loaded, "the ib_uverbs module is not loaded" in result.stdout

    shutil.copytree(simfw.DEVICES, tmp_path / "infiniband", symlinks=True)
    assert loads_the_library() == (True, False)
    hide = f'mount --bind {tmp_path} /sys/class; exec "$@"'
    assert loads_the_library("unshare", "--mount", "sh", "-ec", hide, "sh") == (False, True)
