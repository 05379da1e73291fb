"""Reads the verdict, and runs the commands that talk to a daemon."""

import json
import os
import time

from support.exporter import PATIENCE, run

AT_ONCE = "hold: 0\ngrace: 0\n"


def config_flag(folder, text=AT_ONCE):
    path = folder / "config.yml"
    path.write_text(text)
    return f"--config.file={path}"


def health(daemon):
    return json.loads(daemon.get("/health").body)


def findings(verdict):
    """Each as (check, severity, device, port)."""
    return [(f["check"], f["severity"], f.get("device"), f.get("port")) for f in verdict["findings"]]


def until_health(daemon, condition):
    deadline = time.monotonic() + PATIENCE
    while not condition(verdict := health(daemon)):
        assert time.monotonic() < deadline, f"gave up waiting.\n{daemon.log}\n{json.dumps(verdict, indent=1)}"
        time.sleep(0.03)
    return verdict


def until_findings(daemon, *wanted):
    """The first verdict with exactly these findings, and nothing in doubt if there are none."""
    return until_health(daemon, lambda v: findings(v) == list(wanted) and (wanted or v["status"] == "healthy"))


def run_beside(folder, *arguments, **options):
    """Runs a command with the state and the socket of a daemon that was given this folder."""
    environment = {**os.environ, "STATE_DIRECTORY": str(folder), "RUNTIME_DIRECTORY": str(folder)}
    return run(*arguments, env=environment, **options)
