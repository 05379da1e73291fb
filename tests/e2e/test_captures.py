"""Public captures of real machines, which are other people's data and so not in this repository."""

import os
import subprocess
from pathlib import Path

import pytest

from support.exporter import PROJECT, dump
from support.metrics import Metrics
from support.tools import assert_promtool_accepts

CAPTURES = Path(os.environ.get("HCA_CAPTURES", PROJECT / "../shared/captures"))
pytestmark = pytest.mark.skipif(not CAPTURES.is_dir(), reason=f"no captures in {CAPTURES}")


def unpack(name, folder):
    subprocess.run(["tar", "-xf", CAPTURES / f"{name}.tar.xz", "-C", folder], check=True)
    return folder / name


@pytest.mark.parametrize("name", ["node-exporter", "procfs", "gpud-h100", "hwloc-mlx4-fdr", "rocm-ionic"])
def test_every_port_and_driver_counter_is_exported_cleanly(tmp_path, name):
    root = unpack(name, tmp_path)
    metrics = dump(f"--path.sysfs={root}/sys", "--metrics.compat=node_exporter")
    assert_promtool_accepts(metrics.text)
    ports = [port for device in (root / "sys/class/infiniband").iterdir() for port in device.glob("ports/*")]
    assert len(metrics.series("hca_port_state")) == len(ports) > 0
    files = [file for port in ports for file in port.glob("hw_counters/*") if file.name != "lifespan"]
    assert sorted(metrics.samples("hca_port_hw_").values()) == sorted(int(file.read_text()) for file in files)
    assert all(value == 1 for _, value in metrics.series("hca_collector_success"))


def test_compat_mode_gives_node_exporters_own_expected_output(tmp_path):
    root = unpack("node-exporter", tmp_path)
    expected = Metrics((root / "expected.prom").read_text()).samples()
    assert len(expected) == 51
    assert dump(f"--path.sysfs={root}/sys", "--metrics.compat=node_exporter").samples("node_infiniband_") == expected
