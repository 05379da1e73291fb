"""Devices and files come and go."""

import time

from support.exporter import Daemon, dump, wait_for
from support.sysfs import infiniband_port


def devices(metrics):
    return list(metrics.by("device", "hca_port_state"))


def test_no_rdma_hardware_is_quiet_and_healthy(node):
    node.devices.rmdir()
    metrics = dump(node.flag)
    assert metrics.log == "" and not metrics.samples("hca_port_")
    with Daemon(node.flag) as daemon:
        assert {value for _, value in daemon.scrape().series("hca_collector_success")} == {1}
        assert "warning" not in daemon.log and "error" not in daemon.log
        node.devices.mkdir()
        node.add()
        daemon.until(lambda metrics: devices(metrics) == ["mlx5_0"])


def test_hot_plug_and_rename(node):
    node.add("mlx5_10")
    with Daemon(node.flag) as daemon:
        node.add("mlx5_2")
        daemon.until(lambda metrics: devices(metrics) == ["mlx5_2", "mlx5_10"])
        (node.devices / "mlx5_10").rename(node.devices / "ibp1s0")
        assert "mlx5_10" not in daemon.until(lambda metrics: devices(metrics) == ["ibp1s0", "mlx5_2"]).text
        node.remove("mlx5_2")
        node.remove("ibp1s0")
        daemon.until(lambda metrics: not metrics.samples("hca_port_"))
        # Each poll opens the class's folder for a moment.
        wait_for(lambda: not [target for target in daemon.descriptors() if "infiniband" in target])


def test_a_device_that_is_created_again_starts_at_its_own_values(node):
    node.add().write_port(hw_counters={"out_of_buffer": 2**32 - 1})
    again = node.add("next", {1: infiniband_port(hw_counters={"out_of_buffer": 3})})
    with Daemon(node.flag, "--device.exclude=next") as daemon:
        (node.devices / again.name).rename(node.devices / "mlx5_0")
        daemon.until_value(3, "hca_port_hw_out_of_buffer_total", device="mlx5_0")


def test_changes_are_seen_in_files_that_are_kept_open(node):
    device = node.add()
    with Daemon(node.flag) as daemon:
        # Young folders are listed afresh on every poll; these must be past that.
        time.sleep(2.2)
        daemon.after_polls(2, "counters")
        assert any(target.endswith("counters/link_downed") for target in daemon.descriptors())
        with open(device.path / "ports/1/counters/link_downed", "r+") as file:
            file.write("1")
        daemon.until_value(1, "hca_port_link_downed_total")
        device.write_port(hw_counters={"out_of_buffer": 2, "brand_new": 3})
        daemon.until_value(2, "hca_port_hw_out_of_buffer_total")
        daemon.until_value(3, "hca_port_hw_brand_new_total")
        device.write_port(2, **infiniband_port())
        daemon.until_value(4, "hca_port_state", port=2)
        (device.path / "ports/1").rename(node.root / "elsewhere")
        daemon.until_value(None, "hca_port_state", port=1)
