"""Prints the benchmark's tables. scripts/bench runs it."""

import sys
import tempfile

from bench import beside_node_exporter
from support.sample_node import uniform_node

with tempfile.TemporaryDirectory() as folder:
    sizes = [int(size) for size in sys.argv[1:]] or [1, 8, 128]
    beside_node_exporter.main({size: uniform_node(f"{folder}/{size}", size) for size in sizes})
