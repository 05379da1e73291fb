"""hca_exporter_umad with adapters, and the exporter as a user who cannot open umad."""

import errno
import signal
import time
from pathlib import Path

import simfw
from simfw import Speed
from support.exporter import Daemon, dump, wait_for
from support.umad import Program, Query, exchange, request
from waits import remove_module


def traffic_sources(metrics):
    return {labels["device"]: labels.get("traffic") for labels, _ in metrics.series("hca_port_source_info")}


def await_start(program):
    """A single poll gives it only a second. Any request will do, since even a refusal shows that it runs."""
    program.ask(Query.LOCAL_NODE_INFO, device="no_such_device")


def blocked_threads(program):
    threads = Path(f"/proc/{program.process.pid}/task").iterdir()
    return sum((thread / "stat").read_text().split()[2] == "D" for thread in threads)


def test_the_exporter_gets_the_same_through_it_and_falls_back_without_it(as_nobody):
    (device,) = simfw.load()
    device.set(extended_errors=1, symbol_error=70000, details=1, fec_counters=1, speed=Speed.HDR, phy_clock=0)
    with Program(user="nobody") as program:
        await_start(program)
        relayed = dump(program.flag, **as_nobody)
    assert relayed.get("hca_port_symbol_errors_total") == 70000 and relayed.series("hca_port_peer_info")
    assert relayed.samples("hca_port_") == dump().samples("hca_port_")

    with Program(user="root") as stranger:
        await_start(stranger)
        for flag, complaint in (program.flag, "umad (Permission denied)"), (stranger.flag, "does not serve mlx5"):
            metrics = dump(flag, **as_nobody)
            assert traffic_sources(metrics) == {device.name: "sysfs"} and metrics.log.count(complaint) == 1
            assert not any(value for _, value in metrics.series("hca_collector_errors_total"))


def test_it_strips_keys_and_asks_only_its_own_lid():
    (device,) = simfw.load()
    device.set(mkey=0x1122334455667788, peer_mkey=0x1122334455667788)
    with Program() as program:
        for query, lid in (Query.LOCAL_PORT_INFO, 10), (Query.PEER_PORT_INFO, 1):
            error, attribute = program.ask(query)
            assert (error, attribute[:8], int.from_bytes(attribute[16:18], "big")) == (0, bytes(8), lid)

        device.set(wire_mads=0)
        assert program.ask(Query.PMA_COUNTERS, 11)[0] == errno.EADDRNOTAVAIL
        # The first also looks up the P_Key.
        assert program.ask(Query.PMA_COUNTERS, 10)[0] == 0
        device.set(commands=0)
        assert program.ask(Query.PMA_COUNTERS, 10)[0] == 0
        assert (device.get("commands"), device.get("wire_mads"), device.get("set_mads")) == (1, 0, 0)


def test_it_limits_what_goes_on_the_wire():
    (device,) = simfw.load()
    with Program() as program:
        started = time.monotonic()
        errors = [program.ask(Query.PEER_NODE_INFO)[0] for _ in range(60)]
        assert set(errors) == {0, errno.EBUSY}
        assert errors.count(0) == device.get("wire_mads") <= 31 + time.monotonic() - started


def test_a_client_cannot_keep_a_port_open_or_move_to_another():
    simfw.load(2)
    with Program() as program:
        with program.connect() as connection:
            assert exchange(connection, request(Query.LOCAL_NODE_INFO))[0] == 0
            assert connection.recv(1) == b"" and not program.holds_a_port()
        with program.connect() as connection:
            assert exchange(connection, request(Query.LOCAL_NODE_INFO))[0] == 0
            assert exchange(connection, request(Query.LOCAL_NODE_INFO, device="mlx5_1"))[0] == errno.EBADMSG


def test_a_hung_adapter_holds_up_only_its_own_requests():
    hung, healthy = simfw.load(2)
    with Program() as program:
        hung.set(stall=1)
        try:
            for _ in range(4):
                with program.connect() as connection:
                    connection.send(request(Query.LOCAL_NODE_INFO))
            wait_for(lambda: blocked_threads(program) == 4)
            assert program.ask(Query.LOCAL_NODE_INFO, device=healthy.name)[0] == 0
            assert program.ask(Query.LOCAL_NODE_INFO)[0] == errno.EBUSY
        finally:
            hung.set(stall=0)
        wait_for(lambda: program.ask(Query.LOCAL_NODE_INFO)[0] == 0)


def test_totals_wait_for_a_program_that_is_slow_to_start(as_nobody):
    (device,) = simfw.load()
    device.set(extended_errors=1, symbol_error=70000)
    with Program(user="nobody") as program:
        program.process.send_signal(signal.SIGSTOP)
        with Daemon(program.flag, interval="2s", **as_nobody) as daemon:
            program.process.send_signal(signal.SIGCONT)
            metrics = daemon.until_value(1, "hca_port_source_info", errors="pma")
            assert metrics.get("hca_port_symbol_errors_total") == 70000


def test_the_daemon_outlasts_a_stopped_program_and_neither_pins_or_loads_the_module(as_nobody):
    (device,) = simfw.load()
    with Program(user="nobody") as program, Daemon(program.flag, **as_nobody) as daemon:
        daemon.until(lambda metrics: metrics.series("hca_port_peer_info"))
        program.process.send_signal(signal.SIGSTOP)
        daemon.until_value(1, "hca_port_source_info", errors="sysfs")
        program.process.send_signal(signal.SIGCONT)
        daemon.until_value(1, "hca_port_source_info", traffic="pma", errors="pma")
        assert "stuck" not in daemon.log

        remove_module("ib_umad")
        daemon.until_value(1, "hca_port_source_info", traffic="sysfs")
        wait_for(lambda: "ib_umad is not loaded" in daemon.log)  # and so systemd would not start the program
        assert traffic_sources(dump()) == {device.name: "sysfs"}
        assert not Path("/sys/module/ib_umad").exists() and program.log == ""
