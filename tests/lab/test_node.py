"""PCIe, sensors, the driver stack and snapshots, on the real kernel. Needs LAB_PCIE=2."""

import os
import re
from pathlib import Path

import simulator
from poll_costs import assert_polls_cost
from simulator import run
from support.exporter import BINARY, Daemon, dump
from support.snapshots import lasting, replay, take_snapshot

DRIVER = Path("/sys/bus/pci/drivers/mlx5_core")
BAD_TLP = 1 << 6


def only(*collectors):
    return ["--collector.disable-defaults", *(f"--collector.{name}" for name in collectors)]


def test_values_are_the_kernels_own():
    (device,) = simulator.load()
    device.set(temperature=61125, temperature_crit=99000, reg_pages=1000, fw_pages=30)
    before = device.get("commands")
    metrics = dump(*only("pcie", "temperature", "memory", "driver"))
    assert device.get("commands") - before == 2 and metrics.log == ""

    # QEMU's links are one lane at 2.5 GT/s.
    assert metrics.get("hca_pcie_lanes") == metrics.get("hca_pcie_max_lanes") == 1
    for name in "rate", "max_rate", "path_rate", "path_max_rate":
        assert metrics.get(f"hca_pcie_{name}_bytes_per_second") == 250e6
    assert metrics.by("sensor", "hca_device_temperature_celsius") == {"asic": 61.125}
    assert metrics.by("sensor", "hca_device_temperature_critical_celsius") == {"asic": 99}
    assert metrics.get("hca_device_registered_memory_bytes") == 1000 * 4096
    assert metrics.get("hca_device_firmware_memory_bytes") == 30 * 4096
    assert metrics.get("hca_node_memory_bytes") == os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")

    assert metrics.labels("hca_driver_info") == {"stack": "inbox", "version": os.uname().release}
    package = run("dpkg-query", "--show", "--showformat=${Version}", "libibverbs1")
    assert metrics.labels("hca_driver_installed_info") == {"rdma_core_version": package.split("-")[0]}
    loaded = set(re.findall(r"^\S+", Path("/proc/modules").read_text(), re.M))
    assert {"ib_core", "ib_umad"} <= set(metrics.by("module", "hca_driver_module_info")) <= loaded
    assert metrics.by("type", "hca_driver_device_nodes") == {
        kind: len(list(Path("/dev/infiniband").glob(kind + "*"))) for kind in ("umad", "uverbs")}


def test_the_daemon_sees_pcie_errors_and_a_function_that_loses_its_device():
    first, second = simulator.load(2)
    address = (second.sysfs / "device").resolve().name
    with Daemon(*only("pcie", "driver")) as daemon:
        metrics = daemon.scrape()
        assert not metrics.series("hca_pci_function_without_device")
        before = metrics.get("hca_pcie_errors_total", device=first.name, severity="correctable")
        first.inject_pcie_error(correctable=BAD_TLP)
        daemon.until_value(before + 1, "hca_pcie_errors_total", device=first.name, severity="correctable")

        second.unplug()
        daemon.until_value(1, "hca_pci_function_without_device", pci_address=address, driver="mlx5_core")
        (DRIVER / "unbind").write_text(address)
        daemon.until_value(1, "hca_pci_function_without_device", pci_address=address, driver=None)
        (DRIVER / "bind").write_text(address)
        daemon.until(lambda metrics: not metrics.series("hca_pci_function_without_device"))


def test_a_sensor_costs_one_command_once_its_limit_is_known(tmp_path):
    (device,) = simulator.load(umad=False)
    (tmp_path / "config").write_text("intervals: {temperature: 100ms}")
    with Daemon(*only("temperature"), f"--config.file={tmp_path}/config", interval="300ms") as daemon:
        device.set(temperature=70000)
        daemon.until_value(70, "hca_device_temperature_celsius")
        assert_polls_cost(device, 0.3, 1, 1, 4)


def test_a_snapshot_replays_with_the_adapters_gone(tmp_path):
    first, second = simulator.load(2, umad=False, command_us=0)
    first.set(symbol_error=9, port_rcv_data=2**40, out_of_buffer=5, temperature=58000)
    live = lasting(dump("--no-collector.services"))
    take_snapshot(tmp_path / "saved")
    second.set(fail=1)
    assert "reads that failed" in take_snapshot(tmp_path / "failing")
    simulator.unload()

    metrics = replay(tmp_path / "saved")
    replayed = lasting(metrics)
    of_files = ("hca_pci", "hca_driver", "hca_node", "hca_device_info", "hca_device_temperature", "hca_port_state",
                "hca_port_rate", "hca_port_receive_bytes", "hca_port_symbol", "hca_port_hw")
    assert {key: value for key, value in replayed.items() if key[0].startswith(of_files)} == {
        key: value for key, value in live.items() if key[0].startswith(of_files)}
    assert metrics.get("hca_port_hw_out_of_buffer_total", device=first.name) == 5

    metrics = dump(f"--path.sysfs={tmp_path}/failing/sys")
    assert metrics.by("device", "hca_collector_success", collector="port") == {first.name: 1, second.name: 0}
    assert f"{second.name}/ports/1/state: " in (tmp_path / "failing/snapshot.txt").read_text()


def test_a_snapshot_sends_no_mad_and_asks_no_more_than_a_poll_through_sysfs(tmp_path):
    (device,) = simulator.load(command_us=0)
    # A slow machine would renew the kernel's cache of these at different times.
    flags = ["--no-collector.hw_counters"]
    device.set(commands=0, wire_mads=0)
    take_snapshot(tmp_path / "saved", *flags)
    by_snapshot = device.get("commands")
    assert device.get("wire_mads") == 0

    run("rmmod", "ib_umad")
    device.set(commands=0)
    run("python3", str(Path(__file__).with_name("without_netlink.py")), str(BINARY), "dump", *flags)
    assert 0 < by_snapshot <= device.get("commands")


def test_a_snapshot_saves_the_rest_when_an_adapter_hangs(tmp_path):
    hung, healthy = simulator.load(2, umad=False, command_us=0)
    hung.set(stall=1)
    take_snapshot(tmp_path / "saved", "--poll.interval=1s", *only("device", "port"))
    assert f"{hung.name}: A read is stuck" in (tmp_path / "saved/snapshot.txt").read_text()
    metrics = dump(f"--path.sysfs={tmp_path}/saved/sys")
    assert metrics.by("device", "hca_port_state") == {healthy.name: 4}
    assert metrics.get("hca_device_info", device=hung.name) == 1
