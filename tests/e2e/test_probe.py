"""The probe where there is nothing to measure. tests/lab/test_probe.py has the rest."""

from pathlib import Path

import pytest

from support.exporter import Daemon, dump, run


def test_a_recording_is_never_probed(node):
    node.add()
    metrics = dump(node.flag, "--collector.probe")
    assert not metrics.samples("hca_probe_") and "a recording cannot be probed" in metrics.log

    result = run("probe", node.flag, "--json")
    assert (result.returncode, result.stdout) == (3, "") and "is a recording" in result.stderr


def test_libibverbs_is_not_loaded_before_a_run(node):
    node.add()
    with Daemon(node.flag, "--collector.probe") as daemon:
        libraries = Path(f"/proc/{daemon.pid}/maps").read_text()
    assert "libsystemd" in libraries and "libibverbs" not in libraries and "libnl-" not in libraries


@pytest.mark.parametrize("flag", ["--probe.interval=0", "--probe.interval=15", "--probe.initial-delay=soon",
                                  "--probe.duration=1s", "--probe.duration=1ms", "--timeout=0"])
def test_a_bad_duration_is_refused(node, flag):
    result = run("probe", node.flag, flag)
    assert result.returncode == 3 and f"{flag.split('=')[0]}: expected a duration" in result.stderr
