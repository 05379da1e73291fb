"""Memory registration, on made-up trees."""

import pytest

from support.exporter import dump
from support.node_files import GIB, set_memory

REGISTERABLE = "hca_device_registerable_memory_bytes"


def add_mlx4(node, **parameters):
    node.write({"sys/module/mlx4_core/parameters": parameters})
    return node.add("ibp3s0", driver="mlx4_core")


@pytest.mark.parametrize("parameters, ram, page_size, expected", [
    ({"log_mtts_per_seg": 3, "log_num_mtt": 20}, 256, 4096, 32),
    ({"log_mtts_per_seg": 3, "log_num_mtt": 20}, 256, 65536, 512),
    ({"log_mtts_per_seg": 3, "log_num_mtt": 0}, 63, 4096, 128),
    ({"log_mtts_per_seg": 3, "log_num_mtt": 0}, 1, 4096, 4),
    ({"log_mtts_per_seg": 0, "log_num_mtt": 0}, 6000, 4096, 4096),
    ({"log_mtts_per_seg": 0}, 64, 4096, 128),
    ({"log_mtts_per_seg": 0}, 65, 4096, 256),
    ({"log_mtts_per_seg": 3}, 1, 4096, 32),
    ({"log_mtts_per_seg": 0}, 6000, 4096, 8192),
])
def test_mlx4_by_the_formula_of_its_driver(node, parameters, ram, page_size, expected):
    add_mlx4(node, **parameters)
    set_memory(node, ram * GIB, page_size)
    metrics = dump(node.flag)
    assert (metrics.get(REGISTERABLE), metrics.get("hca_node_memory_bytes")) == (expected * GIB, ram * GIB)


def test_a_recording_without_meminfo_does_not_borrow_this_machines(node):
    add_mlx4(node, log_mtts_per_seg=0)
    metrics = dump(node.flag)
    assert metrics.get(REGISTERABLE) is None and metrics.get("hca_node_memory_bytes") is None
    node.write({"sys/module/mlx4_core/parameters/log_num_mtt": 24})
    assert dump(node.flag).get(REGISTERABLE) == 64 * GIB


@pytest.mark.parametrize("parameters", [{"log_mtts_per_seg": 8}, {"log_mtts_per_seg": 0, "log_num_mtt": 70},
                                        {"log_mtts_per_seg": 0, "log_num_mtt": -1}])
def test_impossible_parameters_give_an_error_and_no_value(node, parameters):
    add_mlx4(node, **parameters)
    set_memory(node, 64 * GIB)
    metrics = dump(node.flag)
    assert metrics.get(REGISTERABLE) is None and "mlx4_core's parameters" in metrics.log


def test_only_a_physical_mlx4_has_the_limit(node):
    physical = add_mlx4(node, log_mtts_per_seg=3, log_num_mtt=20)
    node.add("mlx4_1", driver="mlx4_core", physical_function=physical)
    node.add("mlx5_0")
    assert set(dump(node.flag, "--device.virtual-functions=full").by("device", REGISTERABLE)) == {"ibp3s0"}


@pytest.mark.parametrize("recorded, page_size", [(None, 4096), (65536, 65536), (1 << 60, 4096)])
def test_mlx5_counts_the_nodes_pages_and_the_firmwares(node, recorded, page_size):
    node.add(reg_pages=1000, fw_pages=30)
    set_memory(node, 64 * GIB, recorded)
    metrics = dump(node.flag)
    assert metrics.get("hca_device_registered_memory_bytes") == 1000 * page_size
    assert metrics.get("hca_device_firmware_memory_bytes") == 30 * 4096


@pytest.mark.parametrize("pages", [-12, 1 << 60])
def test_an_impossible_count_is_absent(node, pages):
    node.add(reg_pages=pages, fw_pages=0)
    metrics = dump(node.flag)
    assert metrics.get("hca_device_registered_memory_bytes") is None
    assert metrics.get("hca_device_firmware_memory_bytes") == 0
