"""GPUs, GIDs, MTUs and partitions, on made-up trees."""

import pytest

from support.exporter import Daemon, dump, run
from support.gpu_files import (COMPLETION_REDIRECT, REQUEST_REDIRECT, VALIDATION, add_adapter_at, add_chain, add_gpu,
                               config_space, gid_table, pkey_table)
from support.net_files import add_roce
from support.node_files import pci_identity
from support.sysfs import link, write

OPEN_DRIVER = "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  550.54.15"
CLOSED_DRIVER = "NVRM version: NVIDIA UNIX x86_64 Kernel Module  535.104.05"


def nearest(metrics, device):
    return {labels["gpu_pci_address"][5:]: labels["distance"]
            for labels, _ in metrics.series("hca_device_gpu_info", device=device)}


def gpu_node(node):
    add_gpu(node, "10:01.0 11:00.0 12:00.0 13:00.0")
    add_gpu(node, "10:01.0 11:00.0 12:01.0 14:00.0 15:00.0 1a:00.0")
    add_gpu(node, "00:1c.0 02:00.0 03:00.0", identity=pci_identity(0x1a03, 0x2000, 0x030000))  # the BMC's console
    add_adapter_at(node, "beside", "10:01.0 11:00.0 12:02.0 17:00.0")
    add_adapter_at(node, "nested", "10:01.0 11:00.0 12:03.0 1b:00.0 1c:00.0 1d:00.0")
    add_adapter_at(node, "on_cpu", "20:01.0 21:00.0")
    add_adapter_at(node, "far", "80:01.0 81:00.0 82:00.0 83:00.0", numa_node=1)
    return node


def test_each_adapter_names_its_nearest_gpus(node):
    metrics = dump(gpu_node(node).flag)
    assert nearest(metrics, "beside") == {"13:00.0": "PIX"}
    for device, distance in ("nested", "PXB"), ("on_cpu", "PHB"), ("far", "SYS"):
        assert nearest(metrics, device) == {"13:00.0": distance, "1a:00.0": distance}


@pytest.mark.parametrize("chip, outer, inner, distance", [
    (0xc010, 0xa096, 0xa064, "PIX"), (0xc030, 0x0072, 0x1003, "PIX"),
    (0xc030, 0x0072, 0x0072, "PXB"), (0xc010, 0x100b, 0x100b, "PXB")])
def test_two_levels_of_one_broadcom_switch_count_as_one(node, chip, outer, inner, distance):
    top = "10:01.0 11:00.0"
    for path, subsystem in (top, outer), (f"{top} 12:00.0 13:00.0", inner), (f"{top} 12:04.0 16:00.0", inner):
        add_chain(node, path, **pci_identity(0x1000, chip, 0x060400), subsystem_vendor="0x1000",
                  subsystem_device=f"{subsystem:#06x}")
    add_gpu(node, f"{top} 12:00.0 13:00.0 14:00.0 15:00.0")
    add_adapter_at(node, "mlx5_0", f"{top} 12:04.0 16:00.0 17:00.0 18:00.0")
    assert nearest(dump(node.flag), "mlx5_0") == {"15:00.0": distance}


def test_acs_and_the_iommu_are_shown_where_they_can_be_read_and_a_snapshot_keeps_them(node, tmp_path):
    functions = gpu_node(node).sys / "bus/pci/devices"
    for bridge, control in ("12:00.0", VALIDATION), ("12:02.0", REQUEST_REDIRECT | COMPLETION_REDIRECT):
        write(functions / f"0000:{bridge}", {"config": config_space(control)})
    write(functions / "0000:12:03.0", {"config": config_space(REQUEST_REDIRECT)[:64]})  # as without privilege
    node.write({"sys/kernel/iommu_groups/7/type": "DMA-FQ", "proc/driver/nvidia/version": OPEN_DRIVER})
    link((functions / "0000:17:00.0").resolve() / "iommu_group", node.sys / "kernel/iommu_groups/7")
    assert run("snapshot", tmp_path / "saved", node.flag).returncode == 0

    for metrics in dump(node.flag), dump(f"--path.sysfs={tmp_path}/saved/sys"):
        assert metrics.by("bridge_pci_address", "hca_device_acs_redirect", device="beside") == {
            "0000:12:00.0": 0, "0000:12:02.0": 1}
        assert metrics.by("bridge_pci_address", "hca_device_acs_redirect", device="nested") == {"0000:12:00.0": 0}
        assert not metrics.series("hca_device_acs_redirect", device="on_cpu")
        assert metrics.by("mode", "hca_device_iommu_info", device="beside") == {"DMA-FQ": 1}
        assert metrics.by("mode", "hca_device_iommu_info", device="far") == {"off": 1}
        assert nearest(metrics, "beside") == {"13:00.0": "PIX"}
        assert metrics.get("hca_driver_gpudirect_info", method="dma_buf") == 1
        assert metrics.get("hca_collector_errors_total", collector="gpu") == 0


@pytest.mark.parametrize("driver, peer_memory, methods", [
    (None, None, set()), (CLOSED_DRIVER, None, {"none"}), (CLOSED_DRIVER, "535.104.05", {"peer_memory"}),
    (OPEN_DRIVER, "550.54.15", {"dma_buf", "peer_memory"})])
def test_gpudirect(node, driver, peer_memory, methods):
    node.write({"proc/driver/nvidia/version": driver, "sys/module/nvidia_peermem/version": peer_memory})
    assert set(dump(node.flag).by("method", "hca_driver_gpudirect_info")) == methods


def test_the_routable_gid_is_the_one_that_nccl_would_choose(node):
    tables = {
        "ipv4": (["10.0.0.5"], 3, "10.0.0.5"),
        "moved": ([None, "10.0.0.6"], 5, "10.0.0.6"),
        "both": (["2001:db8::7", "10.0.0.7", "10.0.1.7"], 5, "10.0.0.7"),
        "ipv6": (["2001:db8::8"], 3, "2001:db8::8"),
        "behind": ([None] * 12 + ["10.0.0.9"], 27, "10.0.0.9"),
        "no_dhcp": (["169.254.3.4"], None, None),
    }
    for name, (addresses, _, _) in tables.items():
        add_roce(node, name, f"e_{name}")[0].write_port(**gid_table(f"e_{name}", *addresses))
    metrics = dump(node.flag)
    for name, (_, index, address) in tables.items():
        assert metrics.get("hca_port_gid_index", device=name) == index
        assert list(metrics.by("address", "hca_port_gid_info", device=name)) == ([address] if address else [])


def test_the_daemon_follows_the_gid_and_the_mtu(node):
    device, interface = add_roce(node)
    device.write_port(**gid_table(interface.name, "10.0.0.5"))
    with Daemon(node.flag) as daemon:
        daemon.until_value(3, "hca_port_gid_index")
        device.write_port(**gid_table(interface.name, None, "10.0.0.5"))
        daemon.until_value(5, "hca_port_gid_index")
        for mtu, active in (4192, 4096), (4191, 2048), (1500, 1024):
            interface.write(mtu=mtu)
            daemon.until_value(active, "hca_port_mtu_bytes")


def test_partitions_of_active_ports(node):
    node.add("mlx5_0").write_port(**pkey_table(0x7fff, 0, 0x8000, 0x8012))
    node.add("mlx5_1").write_port(**pkey_table(0xffff), state="2: INIT")
    found = [labels for labels, _ in dump(node.flag).series("hca_port_partition_info")]
    assert {(labels["device"], labels["index"], labels["pkey"], labels["membership"]) for labels in found} == {
        ("mlx5_0", "0", "0x7fff", "limited"), ("mlx5_0", "3", "0x0012", "full")}
