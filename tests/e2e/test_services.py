"""The services collector where there is no systemd to answer. Each test has a root folder and a bus of its own."""

import contextlib
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.exporter import dump, run
from support.tools import tool

BUS_CONFIGURATION = """<busconfig>
  <listen>unix:path={root}/bus</listen>
  <servicedir>{root}</servicedir>
  <policy context="default"><allow send_destination="*"/><allow receive_sender="*"/></policy>
</busconfig>"""


@pytest.fixture
def address():
    """Where a root's bus belongs: short enough for a socket, and with characters that D-Bus must escape."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "a;b, c/run/dbus/system_bus_socket")
        path.parent.mkdir(parents=True)
        yield path


def ask(address, *arguments):
    return dump("--collector.disable-defaults", "--collector.services", f"--path.rootfs={address.parents[2]}",
                *arguments)


@contextlib.contextmanager
def silent_bus(address):
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(address))
        server.listen()
        server.setblocking(False)
        yield server


def assert_falls_back(metrics):
    assert metrics.log.count("services are not reported") == 1 and "warning" not in metrics.log
    assert metrics.get("hca_collector_success") == 1 and metrics.get("hca_collector_errors_total") == 0
    assert not metrics.samples("hca_service")


def test_no_bus_or_a_dead_one_is_no_error(address):
    assert_falls_back(ask(address))
    with silent_bus(address):
        pass
    assert_falls_back(ask(address))


def test_a_bus_that_never_answers_is_given_up_on(address):
    with silent_bus(address):
        metrics = ask(address)
    assert "timed out" in metrics.log and "stuck" not in metrics.log
    assert metrics.get("hca_collector_success") == 0


def test_systemd_is_not_activated(address):
    root = address.parents[3]
    (root / "bus.conf").write_text(BUS_CONFIGURATION.format(root=root))
    (root / "org.freedesktop.systemd1.service").write_text(
        f"[D-BUS Service]\nName=org.freedesktop.systemd1\nExec=/bin/touch {root}/activated\n")
    address.symlink_to(root / "bus")
    command = [tool("dbus-daemon"), f"--config-file={root}/bus.conf", "--print-address"]
    libraries = {"LD_LIBRARY_PATH": str(Path(command[0]).parents[2] / "lib/x86_64-linux-gnu")}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=libraries) as bus:
        try:
            assert bus.stdout.readline()
            assert_falls_back(ask(address))
        finally:
            bus.kill()
    assert not (root / "activated").exists()


def test_a_recording_asks_no_bus(node, address):
    with silent_bus(address) as server:
        assert ask(address, node.flag).log == ""
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize("units", ["", "a,,b", "two words", "../up", "x" * 250, "opensm@", "opensm@.service"])
def test_bad_unit_names_are_refused(node, units):
    result = run("dump", node.flag, f"--collector.services.units={units}")
    assert result.returncode == 2 and "--collector.services.units: expected" in result.stderr
