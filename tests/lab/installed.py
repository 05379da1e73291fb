"""The packaged service, inside the lab under systemd."""

import json
import shutil
import subprocess
from pathlib import Path

from simfw import run
from support.exporter import Daemon

PROGRAM = "/usr/bin/hca_exporter"
ENVIRONMENT = Path("/etc/default/hca_exporter")
CONFIG = Path("/etc/hca_exporter/config.yml")
DROP_INS = Path("/etc/systemd/system/hca_exporter.service.d")
STATE = Path("/var/lib/hca_exporter")
DATABASE = Path("/run/lab-dpkg")
FLAGS = 'ARGS="--poll.interval=500ms %s"\n'
LOOPBACK = "--web.listen-address=127.0.0.1:19315"


def dpkg(*arguments):
    """Knows the host's packages but not their files or triggers, which would take minutes on an emulated CPU."""
    if not DATABASE.exists():
        for folder in "info", "updates":
            (DATABASE / folder).mkdir(parents=True)
        (DATABASE / "info/format").write_text("1\n")
        shutil.copy("/var/lib/dpkg/status", DATABASE)
    return run("dpkg", f"--admindir={DATABASE}", "--force-unsafe-io", *map(str, arguments))


def systemctl(*arguments):
    return run("systemctl", *arguments)


def show(name, unit="hca_exporter"):
    return systemctl("show", "--value", f"--property={name}", unit).strip()


def as_user(user, *arguments):
    return subprocess.run(arguments, user=user, extra_groups=[], cwd="/", capture_output=True, text=True, timeout=60)


class Service(Daemon):
    """Daemon's ways of asking, for a process that systemd runs."""

    host, port = "127.0.0.1", 19315

    def __init__(self):
        pass

    @property
    def pid(self):
        return int(show("MainPID"))

    @property
    def log(self):
        return run("journalctl", "--output=cat", f"_SYSTEMD_INVOCATION_ID={show('InvocationID')}")

    def findings(self):
        verdict = json.loads(self.get("/health").body)
        return [(finding["check"], finding.get("device")) for finding in verdict["findings"]]
