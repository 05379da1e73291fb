"""Modules, VPD and the kernel log through hca_exporter_umad, for an exporter that has no privilege."""

import contextlib
import errno
import re
import socket
import struct
import tempfile
import threading
from pathlib import Path

import pytest

import simfw
from simfw import Module, State, run
from support.exporter import Daemon, dump
from support.umad import Program, Query, Reading, exchange, reading

MCIA = 0x805, 0x9014
MESSAGES = "hca_device_kernel_messages_total"


@pytest.fixture(autouse=True)
def restrict_the_log():
    Path("/proc/sys/kernel/dmesg_restrict").write_text("1")


def started(program):
    program.ask(Query.LOCAL_NODE_INFO, device="no_such_device")
    return program


def ethernet_card(module):
    (device,) = simfw.load(ethernet=1, module=module, module_serial="SN42", module_temperature=41500,
                           rx_power_lane0=800, rx_power_lane3=20, tx_power_lane1=1400, bias_lane2=6500)
    run("ip", "link", "set", device.netdev, "up")
    return device


@pytest.mark.parametrize("module", [Module.SFF_8636, Module.CMIS])
def test_a_module_reads_as_in_ethtool(as_nobody, module):
    device = ethernet_card(module)
    with Program(user="nobody") as program:
        metrics = dump(started(program).flag, **as_nobody)
    theirs = run("ethtool", "-m", device.netdev)

    def assert_same(label, unit, family, **labels):
        shown = re.search(rf"(?im)^\s*{label}\s*: (-?[\d.]+)", theirs)
        assert shown, label
        assert metrics.get(f"hca_port_module_{family}", **labels) == pytest.approx(float(shown[1]) * unit)

    identity = metrics.labels("hca_port_module_info", interface=device.netdev, serial="SN42")
    for label, name in ("Vendor name", "vendor"), ("Vendor PN", "part"), ("Vendor SN", "serial"):
        assert re.search(rf"{label}\s*: (.*)", theirs)[1].strip() == identity[name]
    assert_same("Module temperature", 1, "temperature_celsius")
    assert_same("Module voltage", 1, "supply_volts")
    assert_same("Module temperature high alarm threshold", 1, "temperature_threshold_celsius", threshold="high_alarm")
    assert_same("Laser rx power low warning threshold", 1e-3, "receive_power_threshold_watts", threshold="low_warning")
    for lane in range(4):
        channel = rf"\s*\(Chan(?:nel)? {lane + 1}\)"
        assert_same("Laser tx bias current" + channel, 1e-3, "bias_amperes", lane=lane)
        assert_same("Transmit avg optical power" + channel, 1e-3, "transmit_power_watts", lane=lane)
        received = "(?:Rcvr signal avg optical power|Receiver signal OMA)"
        assert_same(received + channel, 1e-3, "receive_power_watts", lane=lane)
    assert metrics.get("hca_port_module_receive_power_watts", lane=3) == pytest.approx(20e-6)


def test_a_new_module_is_seen_as_soon_as_its_link_is_up(as_nobody):
    device = ethernet_card(Module.SFF_8636)
    with Program(user="nobody") as program, Daemon(started(program).flag, **as_nobody) as daemon:
        daemon.until_value(1, "hca_port_module_info", serial="SN42", type="QSFP28")
        device.set(state=State.DOWN, module=Module.NONE)
        daemon.until_value(None, "hca_port_module_info")
        device.set(module_serial="SN43", module=Module.CMIS, state=State.ACTIVE)
        metrics = daemon.until_value(1, "hca_port_module_info", serial="SN43")
        assert metrics.get("hca_port_module_temperature_celsius") == 41.5
        assert metrics.get("hca_collector_errors_total", collector="optics") == 0


def test_without_the_program_each_reading_is_dropped_and_said_so_once(as_nobody):
    device = ethernet_card(Module.CMIS)
    with Daemon("--umad.socket=/run/no_such_socket", **as_nobody) as daemon:
        daemon.until(lambda metrics: "modules are not read" in daemon.log)
        metrics = daemon.after_polls(3, "kernel_log")
        assert daemon.log.count("the kernel log is not read") == daemon.log.count("modules are not read") == 1
    assert not metrics.series(MESSAGES) and not metrics.series("hca_port_module_info") and device.seen()[MCIA] == 0
    assert metrics.get("hca_device_firmware_errors_total", reporter="fw_fatal") == 0
    assert not any(value for _, value in metrics.series("hca_collector_errors_total"))


def test_an_older_program_is_done_without_until_it_is_replaced(as_nobody):
    def refuse_as_version_0_1(listener):
        with contextlib.suppress(OSError):
            while True:
                with listener.accept()[0] as connection:
                    connection.recv(100)
                    connection.send(struct.pack("i192x", -errno.EBADMSG))

    simfw.load(ethernet=1)
    infiniband = simfw.Device(1).plug()
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
        path = Path(folder, "socket")
        listener.bind(str(path))
        listener.listen()
        for place in path, path.parent:
            place.chmod(0o777)
        threading.Thread(target=refuse_as_version_0_1, args=[listener], daemon=True).start()
        with Daemon(f"--umad.socket={path}", **as_nobody) as daemon, Program(user="nobody") as program:
            daemon.until(lambda metrics: "modules are not read" in daemon.log)
            metrics = daemon.after_polls(3, "kernel_log")
            assert not any(value for _, value in metrics.series("hca_collector_errors_total"))
            assert len(re.findall("the kernel log is not read.*older version", daemon.log)) == 1
            listener.shutdown(socket.SHUT_RDWR)
            path.unlink()
            path.symlink_to(program.path)
            daemon.until(lambda metrics: metrics.series(MESSAGES))
            daemon.until(lambda metrics: metrics.series("hca_port_module_info", device=infiniband.name))


def test_it_tells_the_mark_in_vpd():
    plain, manager = simfw.load()[0], simfw.Device(1).plug(vpd="MLX:MN=MLNX:MODL=C7010Z:SMDL=SW_MNG")
    with Program() as program:
        for address, result in (plain.address, 0), (manager.address, 1), ("0000:00:00.0", -errno.ENODEV):
            with program.connect() as connection:
                assert -exchange(connection, reading(Reading.MANAGEMENT_MARK, address))[0] == result


def test_no_restart_invents_a_line_and_nothing_else_in_the_log_is_served(as_nobody):
    def log_a_line(times=1):
        for _ in range(times):
            device.set(module_error=3)

    def counted(metrics):
        return metrics.get(MESSAGES, device=device.name, kind="module_error")

    (device,) = simfw.load()
    Path("/proc/sys/kernel/printk_ratelimit").write_text("0")
    log_a_line()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        path = Path(folder, "socket")
        with Daemon(f"--umad.socket={path}", **as_nobody) as daemon:
            for total in 2, 4:
                with Program(user="nobody") as program:
                    path.symlink_to(program.path)
                    assert counted(daemon.until(lambda metrics: counted(metrics) is not None)) == total - 2
                    Path("/dev/kmsg").write_text(f"<3>mlx5_core {device.address}: Fatal error 1 detected, a secret\n")
                    log_a_line(2)
                    daemon.until(lambda metrics: counted(metrics) == total)
                    metrics = daemon.after_polls(2, "kernel_log")
                    assert sum(metrics.by("kind", MESSAGES, device=device.name).values()) == total
                    assert all(b"a secret" not in daemon.get(path).body for path in ("/", "/health", "/metrics"))
                path.unlink()
                daemon.until(lambda metrics: counted(metrics) is None)
