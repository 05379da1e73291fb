"""Verdicts that depend on systemd."""

import json
from pathlib import Path

import pytest

import simfw
from simfw import run
from support import exporter
from support.exporter import Daemon
from support.health import config_flag, until_findings, until_health

FOLDER = Path("/run/systemd/system")
POLICY = Path("/etc/dbus-1/system.d/no-properties.conf")
DENIAL = """<busconfig><policy user="nobody">
<deny send_destination="org.freedesktop.systemd1" send_interface="org.freedesktop.DBus.Properties"/>
</policy></busconfig>"""


@pytest.fixture
def start_unit():
    started = []

    def start(name, command):
        started.append(FOLDER / name)
        started[-1].write_text("[Unit]\nDefaultDependencies=no\n[Service]\nType=oneshot\nRemainAfterExit=yes\n"
                               f"LimitMEMLOCK=infinity\nExecStart={command}\n")
        run("systemctl", "daemon-reload")
        run("systemctl", "start", "--no-block", name)

    yield start
    for unit in started:
        run("systemctl", "stop", unit.name)
        unit.unlink()
    run("systemctl", "reset-failed")


def reload_bus():
    run("busctl", "call", "org.freedesktop.DBus", "/", "org.freedesktop.DBus", "ReloadConfig")


def test_an_openibd_that_never_finishes_is_a_finding(start_unit, tmp_path):
    start_unit("openibd.service", "/bin/sleep 600")
    config = config_flag(tmp_path, "hold: 500ms\ngrace: 1s\nintervals: {services: 200ms}")
    # The umad service still knows the kernel's lines about earlier tests' cards.
    with simfw.loaded(1), Daemon(config, "--no-collector.kernel_log") as daemon:
        verdict = until_findings(daemon, ("driver", "warning", None, None))
    assert "openibd.service is still activating" in verdict["summary"]


def test_a_memlock_limit_that_cannot_be_read_is_not_unlimited(start_unit, as_nobody, tmp_path):
    start_unit("slurmd.service", "/bin/true")
    with Daemon(config_flag(tmp_path)) as daemon:
        until_health(daemon, lambda _: daemon.scrape().get("hca_check_status", check="memlock") == 0)
    POLICY.parent.mkdir(parents=True, exist_ok=True)
    POLICY.write_text(DENIAL)
    try:
        reload_bus()
        verdict = json.loads(exporter.run("check", "--json", **as_nobody).stdout)
    finally:
        POLICY.unlink()
        reload_bus()
    assert (verdict["status"], verdict["cause"]) == ("unknown", "blind") and "locked memory" in verdict["summary"]
