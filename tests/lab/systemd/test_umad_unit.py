"""hca_exporter_umad in the sandbox of its own unit, started by its socket."""

import contextlib
import shutil
from pathlib import Path

import pytest

import simfw
from installed import show, systemctl
from simfw import run
from support.exporter import PROJECT, Daemon
from support.umad import PROGRAM
from waits import remove_module

UNIT = "hca_exporter_umad"
FOLDER = Path("/run/systemd/system")
MESSAGES = "hca_device_kernel_messages_total"


@contextlib.contextmanager
def units(additions):
    """The shipped units, but for the user nobody."""
    program = Path(shutil.copy(PROGRAM, "/usr/libexec/umad_under_test"))
    service, socket = FOLDER / f"{UNIT}.service", FOLDER / f"{UNIT}.socket"
    text = (PROJECT / f"systemd/{UNIT}.service.in").read_text()
    service.write_text(text.replace(f"@libexecdir@/{UNIT}", f"{program} --user=nobody") + additions)
    socket.write_text((PROJECT / f"systemd/{UNIT}.socket").read_text() + "SocketGroup=root\nSocketMode=0666\n")
    Path("/proc/sys/kernel/dmesg_restrict").write_text("1")
    try:
        systemctl("daemon-reload")
        systemctl("start", socket.name)
        yield
    finally:
        systemctl("stop", socket.name, service.name)
        for path in service, socket, program:
            path.unlink()
        systemctl("daemon-reload")


@pytest.mark.parametrize("additions, reads_modules", [("", True), ("CapabilityBoundingSet=~CAP_NET_ADMIN\n", False)])
def test_each_capability_gives_its_reading(as_nobody, additions, reads_modules):
    (device,) = simfw.load(ethernet=1)
    run("ip", "link", "set", device.netdev, "up")
    with units(additions), Daemon(**as_nobody) as daemon:
        daemon.until(lambda metrics: metrics.series(MESSAGES))
        device.set(module_error=3)
        daemon.until_value(1, MESSAGES, kind="module_error")
        # Should the program have been slow to start, this spares the wait for the next minute.
        device.flap(down_for=0.5)
        if reads_modules:
            daemon.until_value(40, "hca_port_module_temperature_celsius")
        else:
            daemon.until(lambda metrics: "modules are not read" in daemon.log)
        assert ("is not read" in daemon.log, "are not read" in daemon.log) == (False, not reads_modules)


def test_it_starts_afresh_if_it_was_started_before_ib_umad(as_nobody):
    """As on systemd 239, and past the first 64 ports, the devices are allowed by their driver's name alone."""
    if Path("/sys/module/ib_umad").exists():
        remove_module("ib_umad")
    simfw.load(umad=False)
    by_name = "DeviceAllow=\nDeviceAllow=char-infiniband_mad rw\nDeviceAllow=/dev/kmsg r\n"
    with units(by_name), Daemon(**as_nobody) as daemon:
        daemon.until(lambda metrics: metrics.series(MESSAGES))
        early = show("MainPID", UNIT)
        simfw.modprobe("ib_umad")
        daemon.until_value(1, "hca_port_source_info", traffic="pma")
        assert show("MainPID", UNIT) != early
