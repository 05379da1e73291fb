"""One bad file, port or device costs only its own series."""

import os
import time

import pytest

from support.exporter import RESTING_THREADS, Daemon, dump, run, wait_for
from support.sysfs import STANDARD_COUNTERS, infiniband_port

VOLATILE = ("hca_collector_", "hca_check_", "hca_cable_")
FILES = {
    "counters/symbol_error": ("counters", {"hca_port_symbol_errors_total", "hca_port_saturated"}),
    "counters/port_rcv_data": ("counters", {"hca_port_receive_bytes_total"}),
    "hw_counters/out_of_buffer": ("hw_counters", {"hca_port_hw_out_of_buffer_total"}),
    "state": ("port", {"hca_port_state"}),
}
CONTENTS = {"empty": b"", "blank": b"\n", "negative": b"-1\n", "words": b"12 monkeys\n", "nul": b"1\x002\n",
            "overflow": b"9" * 21, "long": b"1" * 5000, "folder": {}}


def steady(metrics):
    return {key: value for key, value in metrics.samples("hca_").items() if not key[0].startswith(VOLATILE)}


def hang(path):
    """Opening a pipe that has no writer blocks, as a read does when firmware hangs."""
    os.mkfifo(path.with_name("pipe"))
    path.with_name("pipe").rename(path)


@pytest.mark.parametrize("file", FILES)
@pytest.mark.parametrize("fault", CONTENTS)
def test_a_bad_file_drops_its_own_series_and_is_counted(node, file, fault):
    device = node.add(ports={1: infiniband_port(), 2: infiniband_port()})
    before = steady(dump(node.flag))
    device.write_port(**{file: None})
    device.write_port(**{file: CONTENTS[fault]})
    metrics = dump(node.flag)

    collector, families = FILES[file]
    lost = before.items() - steady(metrics).items()
    assert {name for (name, _), _ in lost} == families and len(lost) == len(families)
    assert all(("port", "1") in labels for (_, labels), _ in lost)
    assert metrics.get("hca_collector_errors_total", collector=collector) == 1
    assert metrics.get("hca_collector_success", collector=collector) == 1
    assert os.path.basename(file) + " of port 1" in metrics.log and metrics.log.count("\n") == 1


def test_values_as_editors_save_them_are_read(node):
    node.add().write_port(counters={"symbol_error": b"7", "link_downed": b" 8 \r\n"}, state=b"4: ACTIVE\r\n")
    metrics = dump(node.flag)
    assert (metrics.get("hca_port_symbol_errors_total"), metrics.get("hca_port_link_downed_total")) == (7, 8)
    assert metrics.log == ""


def test_an_adapter_without_a_performance_agent_is_no_fault(node):
    node.add("i40iw0", {1: infiniband_port(counters=dict.fromkeys(STANDARD_COUNTERS, "N/A (no PMA)"))}, driver="i40e")
    metrics = dump(node.flag)
    assert metrics.series("hca_port_receive_bytes_total") == [] and metrics.log == ""


def test_litter_in_the_class_folder_is_passed_over(node):
    node.add()
    (node.devices / "scif0").symlink_to("../../devices/nowhere")
    (node.devices / "README").write_text("not a device")
    metrics = dump(node.flag)
    assert set(metrics.by("device", "hca_device_info")) == {"mlx5_0"} and metrics.log == ""


def test_a_repeating_error_is_logged_once_and_then_its_recovery(node):
    device = node.add()
    with Daemon(node.flag) as daemon:
        device.write_port(counters={"link_downed": None})
        daemon.until(lambda metrics: metrics.get("hca_collector_errors_total", collector="counters") >= 5)
        device.write_port(counters={"link_downed": 0})
        daemon.until_value(0, "hca_port_link_downed_total")
        wait_for(lambda: "collector counters recovered" in daemon.log)
        assert daemon.log.count("link_downed of port 1: No such file") == 1


def test_hung_devices_are_withdrawn_while_the_others_stay_fresh(node):
    devices = [node.add(f"mlx5_{number}") for number in range(12)]
    hung, healthy = devices[:10], devices[10:]
    with Daemon(node.flag) as daemon:
        for device in hung:
            hang(device.path / "ports/1/counters/symbol_error")
        metrics = daemon.until(lambda metrics: len(metrics.series("hca_port_state")) == len(healthy))
        assert metrics.by("device", "hca_collector_success", collector="port") == {
            device.name: device in healthy for device in devices}
        assert len(metrics.series("hca_device_info")) == len(devices)

        healthy[1].write_port(counters={"port_rcv_data": 25})
        daemon.until_value(100, "hca_port_receive_bytes_total", device="mlx5_11")
        daemon.after_polls(5)
        wait_for(lambda: daemon.status("Threads") <= len(hung) + RESTING_THREADS)
        wait_for(lambda: daemon.log.count("is stuck") == len(hung))

        node.remove("mlx5_0")
        daemon.until_value(None, "hca_device_info", device="mlx5_0")
        for device in hung:
            pipe = os.open(device.path / "ports/1/counters/symbol_error", os.O_RDWR)
            device.write_port(counters={"symbol_error": 1})
            os.close(pipe)
        daemon.until(lambda metrics: len(metrics.series("hca_port_symbol_errors_total")) == len(devices) - 1)
        wait_for(lambda: daemon.status("Threads") <= RESTING_THREADS)


def test_a_device_that_is_hung_from_the_start_delays_neither_scrapes_nor_the_end(node):
    hang(node.add("mlx5_0").path / "ports/1/state")
    node.add("mlx5_1")
    with Daemon(node.flag, interval="20s", ready=False) as daemon:
        daemon.until(lambda metrics: metrics.by("device", "hca_port_state") == {"mlx5_1": 4})
        assert (daemon.get("/-/healthy").status, daemon.get("/-/ready").status) == (200, 503)
        started = time.monotonic()
        assert daemon.stop() == 0 and time.monotonic() - started < 10


def test_dump_gives_up_on_a_hung_device(node):
    hang(node.add("mlx5_0").path / "ports/1/state")
    node.add("mlx5_1")
    metrics = dump(node.flag, "--poll.interval=100ms")
    assert metrics.by("device", "hca_collector_success", collector="port") == {"mlx5_0": 0, "mlx5_1": 1}
    assert metrics.by("device", "hca_port_state") == {"mlx5_1": 4}


def test_an_excluded_device_is_never_opened(node):
    # Any poll of it would stall on these, and say so.
    for name in "mlx5_0", "efa0":
        device = node.add(name)
        for file in "hca_type", "fw_ver", "ports/1/state":
            hang(device.path / file)
    node.add("mlx5_1")
    result = run("dump", node.flag, "--device.include=^mlx5", "--device.exclude", "_0$", "--poll.interval=100ms")
    assert "mlx5_1" in result.stdout and "mlx5_0" not in result.stdout and "efa0" not in result.stdout
    assert result.stderr == ""


def test_few_descriptors_cost_no_series(node):
    for number in range(8):
        node.add(f"mlx5_{number}")
    with Daemon(node.flag, prefix=["prlimit", "--nofile=48:48"]) as daemon:
        assert steady(daemon.after_polls()) == steady(dump(node.flag))
