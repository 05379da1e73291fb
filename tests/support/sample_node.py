"""Made-up nodes with plausible values: the demo's, which is also the golden test's, and the benchmark's."""

import random
import sys

from support.net_files import add_ipoib, add_roce, add_roce_bond
from support.node_files import add_device_nodes, add_healthy_adapter, make_healthy_node, pcie_link, sensors
from support.sysfs import CAST_COUNTERS, ERROR_COUNTERS, MLX5_COUNTERS, TRAFFIC_COUNTERS, Node, infiniband_port, write

NOTICE = "SAMPLE NODE, not real hardware"


def used_port(numbers, **changes):
    """Large traffic counts, and errors here and there."""
    def rare(names):
        return {name: numbers.randrange(200) if numbers.random() < 0.2 else 0 for name in names}

    traffic = {name: numbers.randrange(10**9, 10**14) for name in TRAFFIC_COUNTERS + CAST_COUNTERS}
    errors = {**rare(ERROR_COUNTERS), "local_link_integrity_errors": 0, "excessive_buffer_overrun_errors": 0}
    requests = {name: numbers.randrange(2**31) for name in ("rx_write_requests", "rx_read_requests")}
    return infiniband_port(**{"lid": hex(numbers.randrange(2, 2000)), "counters": {**traffic, **errors},
                              "hw_counters": {"lifespan": 10, **rare(MLX5_COUNTERS), **requests}, **changes})


def add_used_adapter(node, name, numbers, **port):
    return add_healthy_adapter(node, name, numbers.randrange(45, 65), ports={1: used_port(numbers, **port)},
                               node_desc=NOTICE)


def uniform_node(root, adapters, seed=None):
    """A healthy node with that many InfiniBand adapters."""
    node, numbers = make_healthy_node(Node(root), ofed=True), random.Random(seed)
    for index in range(adapters):
        add_ipoib(node, add_used_adapter(node, f"mlx5_{index}", numbers), f"ib{index}")
    return node


def mixed_node(root):
    """Four InfiniBand adapters, a RoCE adapter, a RoCE bond, and six virtual functions."""
    node, numbers = uniform_node(root, 4), random.Random()
    parent, _ = add_roce(node, "mlx5_4")
    add_roce_bond(node)
    for index in range(5, 11):
        node.add(f"mlx5_{index}", {1: used_port(numbers)}, physical_function=parent)
    return node


def sample_node(root):
    """Two InfiniBand adapters, of which one is hot and the other trained low on PCIe, and a RoCE bond."""
    node, numbers = make_healthy_node(Node(root), ofed=True), random.Random(1)
    hot, narrow = (add_used_adapter(node, f"mlx5_{index}", numbers) for index in range(2))
    add_ipoib(node, hot)
    write(hot.pci, sensors(asic=103, Module0=71))
    for function in narrow.pci, narrow.pci.parent:
        write(function, pcie_link(lanes=8, max_lanes=16))
    bond, _, _ = add_roce_bond(node, node_desc=NOTICE, board_id="MT_0000000359", fw_ver="22.39.1002", hca_type="MT4125")
    add_device_nodes(node, bond)
    return node


if __name__ == "__main__":
    sample_node(sys.argv[1])
