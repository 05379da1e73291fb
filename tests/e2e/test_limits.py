"""Past each stated limit on the hardware's size, the excess is refused and the log says so."""

import os

from support.exporter import Daemon
from support.sysfs import infiniband_port

CORE = ["--collector.disable-defaults", "--collector.device", "--collector.hw_counters"]


def first_poll(node):
    """From the daemon, whose interval can be long enough for a slow machine, as dump's deadline cannot."""
    with Daemon(node.flag, *CORE, interval="10m") as daemon:
        metrics = daemon.scrape()
        metrics.log = daemon.log
    return metrics


def fill(folder, names):
    folder.mkdir(exist_ok=True)
    (folder / "first").write_text("1\n")
    for name in names:
        os.link(folder / "first", folder / name)


def test_devices(node):
    for number in range(4100):
        (node.devices / f"x{number}").mkdir()
    metrics = first_poll(node)
    assert list(metrics.by("device", "hca_device_info")) == [f"x{number}" for number in range(4096)]
    assert "more than 4096 devices" in metrics.log


def test_ports_and_counters_cost_only_their_own_device(node):
    many_ports, many_counters, _ = (node.add(f"mlx5_{number}") for number in range(3))
    for number in range(2, 2050):
        (many_ports.path / f"ports/{number}").mkdir()
    fill(many_counters.path / "ports/1/hw_counters", (f"c{number}" for number in range(4096)))
    metrics = first_poll(node)
    assert metrics.by("device", "hca_collector_success", collector="hw_counters") == {
        "mlx5_0": 0, "mlx5_1": 0, "mlx5_2": 1}
    assert "mlx5_0: collector hw_counters failed on the list of ports: More than the limit" in metrics.log
    assert "mlx5_1: collector hw_counters failed on hw_counters of port 1: More than the limit" in metrics.log


def test_series(node):
    device = node.add(ports={1: infiniband_port(hw_counters={})})
    fill(device.path / "ports/1/hw_counters", (f"c{number}" for number in range(3999)))
    for number in range(2, 31):
        (device.path / f"ports/{number}").symlink_to("1")
    metrics = first_poll(node)
    assert len(metrics.series("hca_port_hw_first_total")) == 100000 // 4000
    assert "the series of port 26: More than the limit" in metrics.log
