"""The daemon's own memory."""

import pytest

from support.exporter import BINARY, PROJECT, Daemon, wait_for
from support.sysfs import link

FUNCTIONS = 1000
# A sanitizer brings its own allocator.
PLAIN = PROJECT / "build-strict/hca_exporter" if b"san.so" in BINARY.read_bytes() else BINARY


@pytest.mark.skipif(not PLAIN.exists(), reason="no build without a sanitizer")
def test_memory_is_returned_when_virtual_functions_have_gone(node):
    function = node.add("mlx5_1", physical_function=node.add())
    names = [f"vf{number}" for number in range(FUNCTIONS)]
    with Daemon(node.flag, binary=PLAIN) as daemon:
        def memory():
            daemon.get("/metrics", headers={"Accept-Encoding": "gzip"})
            return daemon.status("RssAnon")

        daemon.after_polls(3)
        before = memory()
        for name in names:
            link(node.devices / name, function.path)
        daemon.until(lambda metrics: len(metrics.series("hca_port_state")) == FUNCTIONS + 2)
        peak = memory()
        assert peak > before + 4000
        for name in names:
            node.remove(name)
        # The rest follows after a minute, for which their totals are kept.
        wait_for(lambda: memory() < before + (peak - before) / 2, pause=0.1)
