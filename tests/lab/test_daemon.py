"""The daemon on a real kernel."""

import json
import re
import subprocess
import time
from pathlib import Path

import pytest

import simfw
from poll_costs import assert_polls_cost
from simfw import Speed, State, Width, run
from support.exporter import BINARY, RESTING_THREADS, Daemon, dump, wait_for
from support.metrics import Metrics
from support.sysfs import MLX5_COUNTERS
from support.tools import Prometheus, scrape_job

NO_NETLINK = ["python3", str(Path(__file__).with_name("without_netlink.py"))]


def states(metrics):
    return metrics.by("device", "hca_port_state")


def test_values_agree_with_ibstat_sysfs_and_rdma_statistic():
    (device,) = simfw.load(umad=False)
    device.set(speed=Speed.HDR, width=Width.X2, lid=77, port_xmit_data=2**40, symbol_error=70000, link_downed=3,
               **{name: 100 + place for place, name in enumerate(MLX5_COUNTERS)})
    metrics, ibstat = dump("--no-umad"), dict(re.findall(r"\t(\w[\w ]+): (.*)", run("ibstat", device.name)))

    assert metrics.get("hca_exporter_recording") == 0
    assert metrics.labels("hca_device_info")["firmware"] == ibstat["Firmware version"]
    assert "0x" + metrics.labels("hca_device_info")["node_guid"].replace(":", "") == ibstat["Node GUID"]
    assert metrics.get("hca_port_lid") == int(ibstat["Base lid"])
    assert metrics.get("hca_port_sm_lid") == int(ibstat["SM lid"])
    assert (metrics.get("hca_port_state"), ibstat["State"]) == (4, "Active")
    assert metrics.get("hca_port_rate_bytes_per_second") * 8 == int(ibstat["Rate"]) * 1e9 == 100e9

    counters = device.sysfs / "ports/1/counters"
    assert metrics.get("hca_port_transmit_bytes_total") == 4 * int((counters / "port_xmit_data").read_text()) == 2**42
    assert metrics.get("hca_port_symbol_errors_total") == int((counters / "symbol_error").read_text()) == 65535
    assert metrics.get("hca_port_saturated", counter="symbol_error") == 1

    (statistics,) = json.loads(run("rdma", "-j", "statistic", "show", "link", f"{device.name}/1"))
    assert {name: value for (name, _), value in metrics.samples("hca_port_hw_").items()} == {
        f"hca_port_hw_{name}_total": statistics[name] for name in MLX5_COUNTERS}


@pytest.mark.parametrize("prefix", [[], NO_NETLINK], ids=["netlink", "sysfs"])
def test_a_poll_costs_at_most_32_firmware_commands(prefix):
    (device,) = simfw.load(umad=False)
    # The kernel's cache must outlast the reading of one set, as its 10 ms do on a real CPU, and lapse between polls.
    (device.sysfs / "ports/1/hw_counters/lifespan").write_text("100")
    with Daemon("--no-umad", interval="400ms", prefix=prefix) as daemon:
        device.set(out_of_buffer=9)
        daemon.until_value(9, "hca_port_hw_out_of_buffer_total")
        assert ("netlink is unavailable" in daemon.log) == bool(prefix)
        assert_polls_cost(device, 0.4, 8, 32, 5)


def test_a_flap_between_polls_brings_the_new_rate_and_a_wrap_loses_nothing():
    (device,) = simfw.load(umad=False)
    device.set(rx_write_requests=2**32 - 5)
    with Daemon("--no-umad", interval="500ms") as daemon:
        device.flap(speed=Speed.QDR, rx_write_requests=2**32 + 5)
        metrics = daemon.after_polls(3)
        assert metrics.get("hca_port_rate_bytes_per_second") == 4e9
        assert metrics.get("hca_port_link_downed_total") == 1
        assert metrics.get("hca_port_hw_rx_write_requests_total") == 2**32 + 5
        device.set(state=State.DOWN)
        assert daemon.until_value(1, "hca_port_state").get("hca_port_rate_bytes_per_second") is None


@pytest.mark.parametrize("umad", ["--umad", "--no-umad"])
def test_five_hung_adapters_and_a_failing_one_cost_only_their_own_series(umad):
    devices = simfw.load(8)
    hung, failing, healthy = devices[:5], devices[5], devices[6:]
    with Daemon(umad, interval="300ms") as daemon:
        daemon.after_polls()
        for device in hung:
            device.set(stall=1)
        failing.set(fail=1)
        # Each collector's series expire at their own time.
        answering = {device.name: device in healthy for device in devices}
        daemon.until(lambda metrics: list(states(metrics)) == [device.name for device in healthy] and all(
            metrics.by("device", "hca_collector_success", collector=collector) == answering
            for collector in ("port", "counters", "hw_counters")))

        memory, asked = daemon.status("VmRSS"), [device.get("commands") for device in devices]
        for step in range(1, 9):
            healthy[0].set(port_rcv_data=step)
            daemon.until_value(4 * step, "hca_port_receive_bytes_total", device=healthy[0].name)
        grown = [device.get("commands") - before for device, before in zip(devices, asked)]
        polls = grown[6] / (2 if umad == "--umad" else 13)
        # Without backing off, the failing one would be asked over 20 times in each.
        assert grown[:5] == [0] * 5 and grown[5] < 15 * polls
        wait_for(lambda: daemon.status("Threads") <= len(hung) + RESTING_THREADS)
        assert daemon.status("VmRSS") < memory + 1024

        for device in devices:
            device.set(stall=0, fail=0)
        daemon.until(lambda metrics: len(metrics.series("hca_port_hw_out_of_buffer_total")) == 8
                     and all(value == 1 for _, value in metrics.series("hca_collector_success")))
        assert daemon.log.count("is stuck") == daemon.log.count("recovered from being stuck") == len(hung)
        assert daemon.log.count("mlx5_5: collector port failed") == 1


def test_slow_collectors_keep_running_on_an_adapter_whose_poll_ends_after_publication():
    simfw.load()[0].set(command_us=15000)
    probe = ["--collector.probe", "--probe.initial-delay=0", "--probe.interval=100ms"]
    with Daemon("--no-umad", *probe, interval="1s") as daemon:
        # With no verbs to offer, each attempt is only a status.
        assert daemon.after_polls(3, "probe").series("hca_probe_status")


def test_dump_ends_though_its_thread_is_stuck_in_the_kernel():
    first, _ = simfw.load(2, umad=False)
    first.set(stall=1)
    assert states(dump("--poll.interval=100ms")) == {"mlx5_1": 4}


def loaded_rdma_modules():
    users = Path("/sys/module/ib_core/holders")
    return ["ib_core", *(holder.name for holder in users.iterdir())] if users.exists() else []


def unload_stack():
    for _ in range(10):
        for module in reversed(loaded_rdma_modules()):
            subprocess.run(["rmmod", module], capture_output=True)
    return not loaded_rdma_modules()


def test_the_stack_unloads_stays_unloaded_and_comes_back():
    simfw.load(2)
    with Daemon(interval="200ms") as daemon:
        assert len(states(daemon.after_polls())) == 2
        simfw.unload()
        assert unload_stack()
        daemon.until(lambda metrics: not metrics.samples("hca_port_"))
        daemon.after_polls(5, "process")
        assert dump().samples("hca_port_") == {} and loaded_rdma_modules() == []

        simfw.load(3)[2].set(out_of_buffer=4)
        daemon.until_value(4, "hca_port_hw_out_of_buffer_total", device="mlx5_2")
        run("rdma", "dev", "set", "mlx5_1", "name", "ibp1s0")
        daemon.until(lambda metrics: list(states(metrics)) == ["ibp1s0", "mlx5_0", "mlx5_2"])


def test_nothing_is_held_between_polls():
    simfw.load()
    with Daemon(interval="24h") as daemon:
        assert states(daemon.scrape()) == {"mlx5_0": 4}
        assert not [target for target in daemon.descriptors() if target.startswith("/dev/infiniband")]
        sockets = {line.split()[9] for line in Path("/proc/net/netlink").read_text().splitlines()[1:]}
        assert not {f"socket:[{inode}]" for inode in sockets} & set(daemon.descriptors())


def test_an_excluded_device_is_asked_nothing():
    first, _ = simfw.load(2)
    before = first.get("commands")
    assert states(dump("--device.exclude=_0$")) == {"mlx5_1": 4} and first.get("commands") == before


def test_device_counters_are_left_alone_in_another_namespaces_sysfs(tmp_path):
    def dump_with_bait(*namespaces):
        script = f"""mount --bind {device.sysfs}/ports {tmp_path}/bait/ports
                     mount --rbind {tmp_path}/bait {device.sysfs}/; exec {BINARY} dump"""
        fresh_sysfs = "mount -t sysfs sysfs /sys;" if namespaces else ""
        metrics = Metrics(run("unshare", *namespaces, "--mount", "sh", "-ec", fresh_sysfs + script))
        assert states(metrics) == {"mlx5_0": 4}
        return metrics

    (device,) = simfw.load(umad=False)
    # Kernels with the fix hide the folder from the copy, so a made-up one shows whether we would have read it.
    (tmp_path / "bait/ports").mkdir(parents=True)
    (tmp_path / "bait/hw_counters").mkdir()
    (tmp_path / "bait/hw_counters/crashes").write_text("1\n")
    assert dump_with_bait().samples("hca_device_hw_")
    assert not dump_with_bait("--net").samples("hca_device_hw_")


def test_prometheus_returns_the_traffic_that_was_sent(tmp_path):
    (device,) = simfw.load(umad=False)
    simfw.create_soft_roce()
    try:
        with Daemon(interval="1s") as daemon, Prometheus(tmp_path, scrape_configs=[scrape_job(daemon)]) as prometheus:
            device.set(port_xmit_data=123456789)
            perftest = ["ib_write_bw", "-d", "rxe0", "-x", "1", "-s", "4096", "-m", "1024", "-n", "100", "-F"]
            with subprocess.Popen(perftest, stdout=subprocess.DEVNULL) as server:
                wait_for(lambda: subprocess.run([*perftest, "127.0.0.1"], capture_output=True).returncode == 0
                         or time.sleep(0.3))
                assert server.wait(30) == 0
            packets = int(Path("/sys/class/infiniband/rxe0/ports/1/hw_counters/sent_pkts").read_text())
            assert packets >= 100 * 4

            def answer(expression):
                return [value for _, value in prometheus.query(expression)]

            wait_for(lambda: answer('hca_port_transmit_packets_total{device="rxe0"}') == [packets], 60, 0.5)
            wait_for(lambda: answer('hca_port_transmit_bytes_total{device="mlx5_0"}') == [4 * 123456789], 60, 0.5)
    finally:
        simfw.delete_soft_roce()
