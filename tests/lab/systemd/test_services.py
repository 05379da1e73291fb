"""The services collector against real systemd."""

import shutil
import subprocess
from pathlib import Path

import pytest

from simfw import run
from support.exporter import BINARY, dump
from support.metrics import Metrics

FOLDER = Path("/run/systemd/system")
ONESHOT = "[Unit]\nDefaultDependencies=no\n[Service]\nType=oneshot\nRemainAfterExit=yes\n"
UNITS = {
    "openibd.service": ONESHOT + "ExecStart=/bin/false\n",
    "slurmd.service": ONESHOT + "ExecStart=/bin/true\nLimitMEMLOCK=64K:1M\n",
    "pbs.service": ONESHOT + "ExecStart=/bin/true\nLimitMEMLOCK=infinity\n",
    "storage@.service": ONESHOT + "ExecStart=/bin/true\n",
    "stopped.service": ONESHOT + "ExecStart=/bin/true\n",
}
STARTED = ["openibd", "slurmd", "pbs", "storage@a"]
SERVICES = ["--collector.disable-defaults", "--collector.services"]


@pytest.fixture(scope="module", autouse=True)
def units():
    for name, text in UNITS.items():
        (FOLDER / name).write_text(text)
    assert subprocess.run(["systemctl", "start", *STARTED], capture_output=True).returncode != 0
    yield
    run("systemctl", "stop", *STARTED)
    run("systemctl", "reset-failed", "openibd")
    for name in UNITS:
        (FOLDER / name).unlink()


def states(metrics):
    return {labels["unit"]: labels["state"] for labels, _ in metrics.series("hca_service_state")}


def test_states_and_limits_are_systemds_and_nothing_is_started():
    metrics = dump(*SERVICES, "--collector.services.units=stopped,missing,storage@*,openibd",
                   "--collector.services.units=dbus.socket", "--collector.services.launchers=pbs")
    found = states(metrics)
    assert found.items() >= {
        "openibd.service": "failed", "slurmd.service": "active", "pbs.service": "active", "dbus.socket": "active",
        "storage@a.service": "active", "stopped.service": "inactive"}.items()
    assert "missing.service" not in found and "dbus.service" not in found and metrics.log == ""
    assert run("systemctl", "show", "--value", "--property=ActiveState", *found).split() == list(found.values())
    assert metrics.by("unit", "hca_service_memlock_limit_bytes") == {"slurmd.service": 65536}


def test_an_unprivileged_user_in_a_sandbox_that_sees_the_node_at_another_root():
    binary = shutil.copy(BINARY, "/usr/local/bin/hca_exporter_in_sandbox")
    sandbox = ["User=nobody", "PrivateDevices=yes", "RestrictAddressFamilies=AF_UNIX", "TemporaryFileSystem=/mnt",
               "BindReadOnlyPaths=/run/dbus:/mnt/run/dbus"]
    try:
        metrics = Metrics(run("systemd-run", "--quiet", "--wait", "--pipe", "--collect",
                              *(f"--property={setting}" for setting in sandbox),
                              binary, "dump", *SERVICES, "--path.rootfs=/mnt", "--collector.services.units=stopped"))
    finally:
        Path(binary).unlink()
    assert states(metrics).items() >= {"openibd.service": "failed", "stopped.service": "inactive"}.items()
    assert metrics.get("hca_service_memlock_limit_bytes", unit="slurmd.service") == 65536


def test_a_user_whom_the_node_does_not_know_falls_back():
    with open(BINARY, "rb") as binary:
        metrics = dump(*SERVICES, binary=f"/proc/self/fd/{binary.fileno()}", pass_fds=[binary.fileno()], user=54321)
    assert "services are not reported" in metrics.log and metrics.get("hca_collector_errors_total") == 0
