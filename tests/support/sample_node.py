"""Made-up nodes with plausible values: the demo's, which is also the golden test's, and the benchmark's."""

import random
import sys

from support.sysfs import CAST_COUNTERS, ERROR_COUNTERS, MLX5_COUNTERS, TRAFFIC_COUNTERS, Node, infiniband_port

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


def uniform_node(root, adapters, seed=None):
    node, numbers = Node(root), random.Random(seed)
    for index in range(adapters):
        node.add(f"mlx5_{index}", {1: used_port(numbers)}, node_desc=f"{NOTICE} HCA-{index + 1}")
    return node


def sample_node(root):
    return uniform_node(root, 2, seed=1)


if __name__ == "__main__":
    sample_node(sys.argv[1])
