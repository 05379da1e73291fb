"""The NHC check and the Slurm script, with the real exporter on made-up nodes and stand-ins for NHC and Slurm."""

import subprocess

import pytest

from support.exporter import BINARY, PROJECT
from support.sysfs import infiniband_port

FOLDER = PROJECT / "packaging/nhc"
# As in NHC: no globbing, a check's line goes through eval, and die returns when all checks are to be run.
NHC = """
    set -f
    dbg() { :; }
    log() { echo "log $*"; }
    die() { echo "die $*"; }
    ONLINE_NODE='echo resume'
    . "$1"
    eval "$2" && $ONLINE_NODE
"""
NO_MANAGER = infiniband_port(state="2: INIT")
UNREADABLE = infiniband_port(state="garbage")


def make(node, verdict):
    """Returns the flag for a node with that verdict."""
    ports = {"critical": NO_MANAGER, "unknown": UNREADABLE}
    node.add("mlx5_0", {1: ports.get(verdict, infiniband_port())})
    if verdict.startswith("warning"):
        node.add("mlx5_1", fw_ver="28.1.1")
    if verdict == "warning and doubt":
        node.add("mlx5_2", {1: UNREADABLE})
    return node.flag


def nhc(*arguments, binary=BINARY):
    line = " ".join(["check_hca_exporter", *arguments])
    result = subprocess.run(["bash", "-c", NHC, "nhc", FOLDER / "hca_exporter.nhc", line], capture_output=True,
                            text=True, env={"PATH": "/usr/bin:/bin", "HCA_EXPORTER": str(binary)})
    assert result.stderr == ""
    assert result.returncode == result.stdout.startswith("die ")
    return result.stdout.replace("check_hca_exporter:  ", "").splitlines()


@pytest.mark.parametrize("verdict, arguments, expected", [
    ("healthy", "", ["resume"]),
    ("warning", "", ["log WARNING: mlx5_1 has firmware 28.1.1", "resume"]),
    ("warning", "--fail-on=warning", ["die 1 WARNING: mlx5_1 has firmware 28.1.1"]),
    ("critical", "", ["die 1 CRITICAL: mlx5_0:1 has a link but stays in Init"]),
    ("unknown", "", ["log UNKNOWN: "]),
    ("unknown", "--unknown=fail", ["die 1 UNKNOWN: "]),
    ("warning and doubt", "--unknown=fail", ["die 1 UNKNOWN: mlx5_2:1 has a state that cannot be read."]),
    ("healthy", "--unknown=fial", ["die 1 "]),
])
def test_nhc_acts_on_each_verdict(node, verdict, arguments, expected):
    lines = nhc(make(node, verdict), arguments)
    assert len(lines) == len(expected) and all(map(str.startswith, lines, expected)), lines


def test_nhc_fails_a_node_whose_exporter_is_missing_or_broken(tmp_path):
    program = tmp_path / "hca_exporter"
    assert nhc(binary=program) == [f"die 1 {program} not found or not runnable."]
    program.write_text("#!/bin/sh\necho no such library >&2; exit 1\n")
    assert nhc(binary=program) == [f"die 1 {program} not found or not runnable."]
    program.chmod(0o755)
    assert nhc(binary=program) == [f"die 1 {program} gave no verdict (exit status 1): no such library"]


def test_nhc_gives_a_devices_text_as_text(node):
    node.add("it's$HOME`id`*", {1: NO_MANAGER})
    assert nhc(node.flag)[0].startswith("die 1 CRITICAL: its$HOME`id`*:1 has a link")


@pytest.mark.parametrize("verdict, reason, expected", [
    ("critical", "none", "State=DRAIN|Reason=hca_exporter: CRITICAL: mlx5_0:1 has a link but stays in Init"),
    ("critical", "hca_exporter: an older finding", "State=DRAIN|Reason=hca_exporter: CRITICAL: "),
    ("critical", "new disks", None),
    ("healthy", "hca_exporter: an older finding", "State=UNDRAIN|"),
    ("warning", "hca_exporter: an older finding", "State=UNDRAIN|"),
    ("healthy", "new disks", None),
    ("warning", "none", None),
    ("unknown", "none", None),
    ("unknown", "hca_exporter: an older finding", None),
])
def test_the_slurm_script_changes_only_its_own_drains(node, tmp_path, verdict, reason, expected):
    for name, text in {"sinfo": f"echo {reason}; echo {reason}", "scontrol": "printf '%s|' \"$@\""}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / name).chmod(0o755)
    result = subprocess.run([FOLDER / "slurm-health-check", make(node, verdict)], capture_output=True, text=True,
                            env={"PATH": f"{tmp_path}:{BINARY.parent}", "SLURMD_NODENAME": "n7"}, check=True)
    assert result.stdout.startswith(f"update|NodeName=n7|{expected}") if expected else result.stdout == ""
