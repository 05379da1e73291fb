"""Conditions in the lab that several test modules wait for."""

import re
import subprocess
from pathlib import Path

from support.exporter import wait_for


def remove_module(module: str) -> None:
    """Tries again, since a poll holds the module for a moment."""
    wait_for(lambda: subprocess.run(["rmmod", module], capture_output=True).returncode == 0)


def await_perftest_server() -> None:
    """Until its port is listened on, and not merely left over from an earlier test's connection."""
    tables = [Path("/proc/net", name) for name in ("tcp", "tcp6")]
    wait_for(lambda: any(re.search(r":4853 0+:0000 0A ", table.read_text()) for table in tables))
