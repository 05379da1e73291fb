"""PCIe links, errors and relations, on made-up trees."""

import shutil

import pytest

from support.exporter import Daemon, dump
from support.node_files import add_healthy_adapter, add_pci_function, make_healthy_node, pcie_errors, pcie_link
from support.sysfs import infiniband_port, link, write
from support.tools import assert_promtool_accepts

RATES = ["rate", "max_rate", "path_rate", "path_max_rate"]


def rate(gigatransfers, lanes):
    return pytest.approx(gigatransfers * 1e9 * lanes * (8 / 10 if gigatransfers < 8 else 128 / 130) / 8)


def rates(metrics, device="mlx5_0"):
    return [metrics.get(f"hca_pcie_{name}_bytes_per_second", device=device) for name in RATES]


def add_behind(node, *functions, below=""):
    """An adapter at the end of a chain of functions with these files, from the root port down."""
    path = "pci0000:00"
    for bus, files in enumerate(functions):
        path += f"/0000:{bus:02x}:00.0"
        function = add_pci_function(node, path, **files)
    parent = function / below
    write(parent / "infiniband/mlx5_0", {"ports": {"1": infiniband_port()}})
    link(parent / "infiniband/mlx5_0/device", parent)
    link(node.devices / "mlx5_0", parent / "infiniband/mlx5_0")
    return parent


@pytest.mark.parametrize("ofed", [False, True])
def test_a_healthy_node_has_no_errors_and_passes_promtool(node, ofed):
    add_healthy_adapter(make_healthy_node(node, ofed))
    metrics = dump(node.flag)
    assert rates(metrics) == [rate(32, 16)] * 4
    assert metrics.get("hca_pcie_lanes") == metrics.get("hca_pcie_max_lanes") == 16
    errors = metrics.by("collector", "hca_collector_errors_total")
    assert {"pcie", "temperature", "memory", "driver"} <= set(errors) and not any(errors.values())
    assert_promtool_accepts(metrics.text)


@pytest.mark.parametrize("functions, expected", [
    pytest.param([pcie_link(16, 8, 32, 16)] * 2, [(16, 8), (32, 16), (16, 8), (32, 16)], id="trained low"),
    pytest.param([pcie_link(8, 8, 8, 8), pcie_link(8, 8, 32, 16)], [(8, 8), (32, 16), (8, 8), (8, 8)], id="old slot"),
    pytest.param([pcie_link(16, 8, 32, 8), pcie_link(16, 8, 16, 16)], [(16, 8), (16, 16), (16, 8), (16, 8)],
                 id="one end limits the speed and the other the width"),
    pytest.param([pcie_link(32, 4, 32, 16)] * 2 + [pcie_link()] * 2, [(32, 16), (32, 16), (32, 4), (32, 16)],
                 id="a switch's uplink trained low"),
    pytest.param([pcie_link(16), pcie_link(16, 16, 32), pcie_link(), pcie_link()],
                 [(32, 16), (32, 16), (16, 16), (16, 16)], id="a switch in an older slot"),
    pytest.param([pcie_link(5, 8, 8, 8)] * 2 + [pcie_link()] * 4, [(32, 16), (32, 16), (5, 8), (8, 8)],
                 id="two switches"),
    pytest.param([pcie_link(2.5, 1), pcie_link(16)], [(16, 16)] * 4, id="a virtual machine's made-up root port"),
    pytest.param([pcie_link(16, 8, 16, 16)], [(16, 8), (16, 16), (16, 8), (16, 16)], id="no bridge in sight"),
    pytest.param([{}, {}, {}, pcie_link(8, 8)], [(8, 8)] * 4, id="bridges that say nothing"),
])
def test_the_path_is_as_narrow_as_its_narrowest_link(node, functions, expected):
    add_behind(node, *functions)
    assert rates(dump(node.flag)) == [rate(*link) for link in expected]


def test_old_kernels_spell_speeds_differently(node):
    add_behind(node, {**pcie_link(lanes=8), "current_link_speed": "8 GT/s", "max_link_speed": "Unknown speed"})
    assert rates(dump(node.flag)) == [rate(8, 8), None, rate(8, 8), None]


@pytest.mark.parametrize("files", [
    {"current_link_speed": "Unknown", "current_link_width": 0},
    {"current_link_speed": "Unknown", "current_link_width": 63},
    {"current_link_width": 255},
    {"current_link_width": "wide"},
])
def test_an_unknown_link_is_absent(node, files):
    add_behind(node, {**pcie_link(), **files, **pcie_errors(correctable=2)})
    metrics = dump(node.flag)
    assert rates(metrics) == [None] * 4 and metrics.get("hca_pcie_lanes") is None
    assert metrics.get("hca_pcie_errors_total", severity="correctable") == 2


def test_a_suspended_function_is_not_asked(node):
    function = add_behind(node, {**pcie_link(), "power/runtime_status": "suspended"})
    assert rates(dump(node.flag)) == [None] * 4
    write(function, {"power/runtime_status": "unsupported"})
    assert rates(dump(node.flag)) == [rate(32, 16)] * 4


def test_a_recording_with_a_folder_for_the_parent(node):
    device = node.add()
    (device.path / "device").unlink()
    device.write(device=pcie_link(8, 8))
    assert rates(dump(node.flag)) == [rate(8, 8)] * 4


def test_errors_are_the_totals_and_a_bad_file_costs_only_its_own(node):
    files = pcie_errors(correctable=7, fatal=1)
    files["aer_dev_correctable"] = "Receiver Error 5\nBad TLP 5\ndev_cor_errs_bit[9] 1\nTOTAL_ERR_COR 7"
    files["aer_dev_nonfatal"] = "TOTAL_ERR_NONFATAL many"
    add_behind(node, files)
    metrics = dump(node.flag)
    assert metrics.by("severity", "hca_pcie_errors_total") == {"correctable": 7, "fatal": 1}
    assert metrics.get("hca_collector_errors_total", collector="pcie") == 1
    assert metrics.get("hca_collector_success", collector="pcie") == 1


def test_a_software_device_has_nothing_to_say(node):
    node.add("rxe0", driver=None)
    metrics = dump(node.flag)
    assert not metrics.samples("hca_pcie") and not metrics.series("hca_collector_success", collector="pcie")


def test_a_virtual_function_shows_only_whose_it_is(node):
    physical = add_healthy_adapter(node)
    virtual = add_healthy_adapter(node, "mlx5_1", physical_function=physical)
    write(virtual.pci, {"current_link_speed": "Unknown", "current_link_width": 0})
    metrics = dump(node.flag)
    assert metrics.labels("hca_pcie_virtual_function_info") == {
        "device": "mlx5_1", "physical_pci_address": physical.pci.name}
    for name in "pcie_lanes", "pcie_errors_total", "device_temperature_celsius", "device_firmware_memory_bytes":
        assert set(metrics.by("device", "hca_" + name)) == {"mlx5_0"}
    assert rates(dump(node.flag, "--device.virtual-functions=full"), "mlx5_1") == [rate(32, 16)] * 4


def test_a_sub_function_belongs_to_the_function_above_it(node):
    write(add_behind(node, pcie_link(16), pcie_link(16), below="mlx5_core.sf.2"), {"sfnum": 88})
    metrics = dump(node.flag, "--device.virtual-functions=full")
    assert metrics.labels("hca_pcie_virtual_function_info")["physical_pci_address"] == "0000:01:00.0"
    assert rates(metrics) == [rate(16, 16)] * 4


def test_the_daemon_follows_changes(node):
    device = add_healthy_adapter(node)
    with Daemon(node.flag) as daemon:
        write(device.pci, {**pcie_link(lanes=4, max_lanes=16), **pcie_errors(nonfatal=3)})
        daemon.until_value(3, "hca_pcie_errors_total", severity="nonfatal")
        daemon.until_value(4, "hca_pcie_lanes")
        shutil.rmtree(device.pci.parent)
        daemon.until_value(None, "hca_pcie_lanes")
