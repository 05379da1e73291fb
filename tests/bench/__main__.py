"""Prints the benchmark's tables. scripts/bench runs it."""

import sys
import tempfile
import time

from bench import beside_node_exporter, interfaces, steady_rates
from support.sample_node import mixed_node, uniform_node


def nodes(folder, *sizes):
    """With fresh random values on each run."""
    return {size: uniform_node(f"{folder}/{size}", size) for size in sizes}


def settled(trees):
    # The exporter lists a folder on every poll while it is less than two seconds old.
    time.sleep(3)
    return trees


PARTS = {
    "peer": lambda folder: beside_node_exporter.main(
        settled({**nodes(folder, 1, 8, 128), "Mixed": mixed_node(f"{folder}/mixed")})),
    "growth": lambda folder: interfaces.main_growth(settled(nodes(folder, 8, 32, 128, 256))),
    "interfaces": lambda folder: interfaces.main(settled(nodes(folder, 8, 256)), folder),
    "rates": lambda folder: steady_rates.main(uniform_node(f"{folder}/node", 1), folder),
}

with tempfile.TemporaryDirectory() as scratch:
    PARTS[sys.argv[1]](scratch)
