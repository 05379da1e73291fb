"""PCIe, sensors, the driver stack and snapshots, on the real kernel."""

import os
import re
from pathlib import Path

import pytest

import simfw
from poll_costs import assert_polls_cost
from simfw import run
from support.exporter import BINARY, Daemon, dump
from support.snapshots import lasting, replay, take_snapshot

AUXILIARY = Path("/sys/bus/auxiliary/drivers/mlx5_ib.rdma")
BAD_TLP = 1 << 6


def only(*collectors):
    return ["--collector.disable-defaults", *(f"--collector.{name}" for name in collectors)]


@pytest.mark.skipif(simfw.KERNEL < (6, 6), reason="the driver has no sensors yet")
def test_values_are_the_kernels_own():
    (device,) = simfw.load(temperature=61125, temperature_crit=99000, fw_pages=30, pcie_switch=1, pcie_width=8,
                           uplink_speed=3, uplink_port_max_speed=4)
    before = device.get("commands")
    metrics = dump(*only("pcie", "temperature", "memory", "driver"))
    # A reading and a limit, of the chip and of the module.
    assert device.get("commands") - before == 4 and metrics.log == ""

    assert (metrics.get("hca_pcie_lanes"), metrics.get("hca_pcie_max_lanes")) == (8, 16)
    assert "32GT/s, Width x8 (downgraded)" in run("lspci", "-vv", "-s", device.address)
    lane = 1e9 * 128 / 130 / 8
    for name, transfers in {"rate": 32 * 8, "max_rate": 32 * 16, "path_rate": 8 * 16, "path_max_rate": 16 * 16}.items():
        assert metrics.get(f"hca_pcie_{name}_bytes_per_second") == pytest.approx(transfers * lane)
    assert metrics.by("sensor", "hca_device_temperature_celsius") == {"asic": 61.125, "Module0": 40}
    assert metrics.get("hca_device_temperature_critical_celsius", sensor="asic") == 99
    assert metrics.get("hca_device_registered_memory_bytes") == int(device.attribute("reg_pages")) * 4096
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
    first, second = simfw.load(2)
    address = second.address
    with Daemon(*only("pcie", "driver")) as daemon:
        metrics = daemon.scrape()
        assert not metrics.series("hca_pci_function_without_device")
        before = metrics.get("hca_pcie_errors_total", device=first.name, severity="correctable")
        first.inject_pcie_error(correctable=BAD_TLP)
        daemon.until_value(before + 1, "hca_pcie_errors_total", device=first.name, severity="correctable")

        (AUXILIARY / "unbind").write_text(next(second.pci.glob("mlx5_core.rdma.*")).name)
        daemon.until_value(1, "hca_pci_function_without_device", pci_address=address, driver="mlx5_core")
        second.unbind()
        daemon.until_value(1, "hca_pci_function_without_device", pci_address=address, driver=None)
        second.bind()
        daemon.until(lambda metrics: not metrics.series("hca_pci_function_without_device"))


@pytest.mark.skipif(simfw.KERNEL < (6, 6), reason="the driver has no sensors yet")
def test_each_of_two_sensors_costs_one_command_once_its_limit_is_known(tmp_path):
    (device,) = simfw.load(umad=False)
    (tmp_path / "config").write_text("intervals: {temperature: 100ms}")
    with Daemon(*only("temperature"), f"--config.file={tmp_path}/config", interval="300ms") as daemon:
        device.set(temperature=70000)
        daemon.until_value(70, "hca_device_temperature_celsius", sensor="asic")
        assert_polls_cost(device, 0.3, 2, 2, 4)


def test_a_snapshot_replays_with_the_adapters_gone(tmp_path):
    first, second = simfw.load(2, umad=False)
    first.set(symbol_error=9, port_rcv_data=2**40, out_of_buffer=5, temperature=58000)
    live = lasting(dump("--no-collector.services"))
    take_snapshot(tmp_path / "saved")
    second.set(fail=1)
    assert "reads that failed" in take_snapshot(tmp_path / "failing")
    simfw.unload()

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
    (device,) = simfw.load()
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
    hung, healthy = simfw.load(2, umad=False)
    hung.set(stall=1)
    take_snapshot(tmp_path / "saved", "--poll.interval=1s", *only("device", "port"))
    assert f"{hung.name}: A read is stuck" in (tmp_path / "saved/snapshot.txt").read_text()
    metrics = dump(f"--path.sysfs={tmp_path}/saved/sys")
    assert metrics.by("device", "hca_port_state") == {healthy.name: 4}
    assert metrics.get("hca_device_info", device=hung.name) == 1
