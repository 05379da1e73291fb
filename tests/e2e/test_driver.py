"""The driver stack, on made-up trees."""

import shutil

import pytest

from support.exporter import Daemon, dump
from support.node_files import (KERNEL, add_device_nodes, add_healthy_adapter, add_pci_function, install_ofed,
                                install_rdma_core, load_modules, load_ofed, make_healthy_node, pci_identity)
from support.sysfs import link, write

AVAILABLE = "hca_driver_ofed_modules_available"
WITHOUT_DEVICE = "hca_pci_function_without_device"


def lacking(metrics):
    return {labels["pci_address"]: labels.get("driver") for labels, _ in metrics.series(WITHOUT_DEVICE)}


def test_an_inbox_driver_that_calls_itself_5_0_is_not_ofed(node):
    load_modules(make_healthy_node(node), mlx5_core="5.0-0")
    load_modules(node, ["ext4"])
    metrics = dump(node.flag)
    assert metrics.labels("hca_driver_info") == {"stack": "inbox", "version": KERNEL}
    assert metrics.labels("hca_driver_installed_info") == {"rdma_core_version": "48.0"}
    assert metrics.labels("hca_driver_module_info", module="mlx5_core") == {"module": "mlx5_core", "version": "5.0-0"}
    assert metrics.get("hca_driver_module_info", module="ext4") is None and metrics.get(AVAILABLE) is None


def test_the_loaded_and_the_installed_ofed_are_told_apart(node):
    load_ofed(make_healthy_node(node, ofed=True), "5.8-3.0.7")
    load_modules(node, ["nvidia_peermem"], "POE", nvidia_peermem="550.54.15")
    metrics = dump(node.flag)
    assert metrics.labels("hca_driver_info") == {"stack": "ofed", "version": "5.8-3.0.7"}
    assert metrics.labels("hca_driver_installed_info")["ofed_version"] == "24.10-1.1.4.0"
    assert metrics.get("hca_driver_module_info", module="ib_core", taint="OE", version=None) == 1
    assert metrics.get("hca_driver_module_info", module="nvidia_peermem", taint="POE", version="550.54.15") == 1
    assert metrics.get(AVAILABLE) == 1


def test_an_old_ofed_with_only_mlx4(node):
    load_modules(node, ["mlx_compat", "mlx4_core"], "O", mlx4_core="4.9-5.1.0")
    assert dump(node.flag).labels("hca_driver_info") == {"stack": "ofed", "version": "4.9-5.1.0"}


def test_a_bare_recording_gets_nothing_from_this_machine(node):
    metrics = dump(node.flag)
    assert metrics.labels("hca_driver_info") == {"stack": "inbox"}
    assert not metrics.samples("hca_driver_installed") and not metrics.samples("hca_service")


@pytest.mark.parametrize("kernels, expected", [
    ({KERNEL: {"modules.dep": "kernel/drivers/infiniband/core/ib_core.ko.xz:"}}, 0),
    ({KERNEL: {"modules.dep": "updates/dkms/mlx_compat.ko.zst:"}}, 1),
    ({KERNEL: {"modules.dep": "a.ko:\n" * 100000 + "weak-updates/mlnx-ofa_kernel/compat/mlx_compat.ko:"}}, 1),
    ({"5.14.0-362": {"modules.dep": "extra/mlx_compat.ko:"}}, 0),
    ({KERNEL: {}}, None),
    ({}, None),
], ids=["kernel updated", "dkms", "weak-updates", "kernel removed", "no depmod", "hidden by a sandbox"])
def test_ofed_modules_for_the_running_kernel(node, kernels, expected):
    make_healthy_node(node, ofed=True)
    shutil.rmtree(node.root / "lib/modules")
    node.write({"lib/modules": kernels})
    metrics = dump(node.flag)
    assert metrics.get(AVAILABLE) == expected
    assert ("cannot tell whether OFED has modules" in metrics.log) == (expected is None)


def test_a_script_that_names_no_version_is_an_error(node):
    make_healthy_node(node).write({"usr/bin/ofed_info": "#!/bin/sh\necho OFED"})
    metrics = dump(node.flag)
    assert metrics.labels("hca_driver_installed_info") == {"rdma_core_version": "48.0"}
    assert metrics.get("hca_collector_errors_total", collector="driver") == 1 and "ofed_info" in metrics.log


@pytest.mark.parametrize("folder, version, expected", [
    ("usr/lib/aarch64-linux-gnu", "44.0", "44.0"), ("usr/lib", "15", "15"), ("usr/lib64", "0", None)])
def test_rdma_core_by_the_name_of_its_library(node, folder, version, expected):
    install_rdma_core(node, version, folder)
    found = dump(node.flag).by("rdma_core_version", "hca_driver_installed_info")
    assert found == ({expected: 1} if expected else {})


def test_device_nodes_are_counted(node):
    for name in "mlx5_0", "mlx5_1":
        add_device_nodes(node, node.add(name), ["uverbs"])
    node.write({"sys/class/infiniband_verbs/abi_version": 6})
    assert dump(node.flag).by("type", "hca_driver_device_nodes") == {"uverbs": 2, "umad": 0}


def test_functions_without_a_device(node):
    physical = add_healthy_adapter(node)
    functions = [
        (pci_identity(), "vfio-pci"),
        (pci_identity(device=0x101d, kind=0x020000), "mlx5_core"),
        (pci_identity(device=0x1003, kind=0x028000), None),
        (pci_identity(0x1077, 0x7322, 0x0c0600), None),
        (pci_identity(0x8086, 0x24f0, 0x020800), None),
        (pci_identity(0x14e4, 0x1760, 0x020000), "bnxt_en"),
        # A plain network card, a BlueField's bridge and its management function, a switch chip, and a VF.
        (pci_identity(0x8086, 0x1521, 0x020000), "igb"),
        (pci_identity(device=0x1979, kind=0x060400), "pcieport"),
        (pci_identity(device=0xc2d5, kind=0x080100), None),
        (pci_identity(device=0xcf6c, kind=0x020000), "mlxsw_spectrum2"),
        (pci_identity(device=0x101e), "vfio-pci"),
    ]
    for slot, (files, driver) in enumerate(functions):
        last = add_pci_function(node, f"pci0000:80/0000:80:{slot:02x}.0", driver, **files)
    link(last / "physfn", physical.pci)
    expected = {f"0000:80:{slot:02x}.0": driver for slot, (_, driver) in enumerate(functions[:6])}
    assert lacking(dump(node.flag, "--device.exclude=mlx5_0")) == expected
    assert lacking(dump(node.flag, "--device.virtual-functions=full")) == {**expected, last.name: "vfio-pci"}


def test_the_second_port_of_a_hardware_bond_lacks_nothing(node):
    first = add_healthy_adapter(node, "mlx5_bond_0").pci
    second = add_pci_function(node, first.with_suffix(".1"), "mlx5_core", **pci_identity(), net={"eth1": {}})
    assert lacking(dump(node.flag)) == {second.name: "mlx5_core"}
    write(second, {"net/eth1/bonding_slave": {}})
    assert lacking(dump(node.flag)) == {}
    shutil.rmtree(first / "infiniband")
    assert set(lacking(dump(node.flag))) == {first.name, second.name}


def test_a_node_without_adapters_is_quiet_even_with_a_broken_ofed(node):
    node.devices.rmdir()
    node.write({"proc/sys/kernel/osrelease": KERNEL})
    install_ofed(node, kernel="5.14.0-362")
    add_pci_function(node, "pci0000:00/0000:00:01.0", "igb", **pci_identity(0x8086, 0x1521, 0x020000))
    metrics = dump(node.flag)
    assert metrics.log == "" and not metrics.samples("hca_driver") and not metrics.samples("hca_pci")

    add_pci_function(node, "pci0000:00/0000:00:02.0", **pci_identity())
    assert dump(node.flag).get(AVAILABLE) == 0


def test_the_daemon_follows_a_handover_to_vfio_and_a_new_ofed(node):
    device = add_healthy_adapter(make_healthy_node(node))
    with Daemon(node.flag) as daemon:
        assert lacking(daemon.scrape()) == {}
        shutil.rmtree(device.path.parent)
        node.remove(device.name)
        (device.pci / "driver").unlink()
        link(device.pci / "driver", node.sys / "bus/pci/drivers/vfio-pci")
        install_ofed(node, kernel="5.14.0-362")
        daemon.until_value(1, WITHOUT_DEVICE, driver="vfio-pci")
        daemon.until_value(0, AVAILABLE)
        install_ofed(node)
        daemon.until_value(1, AVAILABLE)
