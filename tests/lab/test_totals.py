"""Totals through restarts, on the real driver and as a real Prometheus sees them."""

import signal

import pytest

import simfw
from simfw import State
from support.exporter import Daemon, dump, wait_for
from support.restarts import Restarts

SYMBOLS, FLAPS = "hca_port_symbol_errors_total", "hca_port_link_downed_total"
PACKETS, MALFORMED = "hca_port_transmit_packets_total", "hca_port_receive_error_details_total"
CRC, DROPS = "hca_port_ethernet_crc_errors_total", "hca_port_hw_out_of_buffer_total"


def values(metrics, name):
    return [metrics.get(SYMBOLS, device=name), metrics.get(PACKETS, device=name), metrics.get(DROPS, device=name),
            metrics.get(MALFORMED, device=name, cause="malformed_packet")]


@pytest.fixture
def hca():
    with simfw.loaded(phy_clock=0, extended_errors=1, details=1, symbol_error=70000, port_xmit_packets=100,
                      other_port_xmit_packets=900, out_of_buffer=2**32 - 10, malformed_packet_errors=50) as (device,):
        yield device


def give_offsets(daemon, hca):
    """By a clear, and by a wrap. Sysfs shows less than the agent too: one function's traffic, and 16 bits of errors."""
    daemon.until(lambda new: values(new, hca.name) == [70000, 1000, 2**32 - 10, 50])
    hca.set(symbol_error=4, out_of_buffer=5, malformed_packet_errors=1)
    totals = [70004, 1000, 2**32 + 5, 51]
    daemon.until(lambda new: values(new, hca.name) == totals)
    return totals


def test_prometheus_sees_only_what_was_counted(hca, tmp_path):
    with Restarts(tmp_path, f"--state.directory={tmp_path}/state", "--poll.interval=300ms") as run:
        totals, name = give_offsets(run.daemon, hca), hca.name
        hca.set(state=State.DOWN)
        run.daemon.until_value(1, FLAPS)

        run.begin()
        with run.stopped(signal.SIGKILL):
            pass
        assert values(run.daemon.scrape(), name)[:3] == totals[:3]
        hca.set(state=State.ACTIVE)
        for new_name in "ibp1s0", name:
            simfw.run("rdma", "dev", "set", hca.name, "name", new_name)
            run.daemon.until(lambda new: values(new, new_name) == totals)
            run.await_scrape()
        with run.stopped(signal.SIGTERM):
            pass
        assert run.increases() == {}

        with run.stopped(signal.SIGKILL):
            hca.add(symbol_error=3, other_port_xmit_packets=20, out_of_buffer=2, malformed_packet_errors=1)
            hca.set(state=State.DOWN)
        assert run.daemon.scrape().get(FLAPS) == 2
        hca.set(state=State.ACTIVE)
        run.daemon.until(lambda new: values(new, name) == [70007, 1020, 2**32 + 7, 52])


def test_a_reloaded_driver_that_resets_only_some_counters(hca):
    with Daemon() as daemon:
        give_offsets(daemon, hca)
        hca.unbind()
        daemon.until_value(None, SYMBOLS)
        hca.set(symbol_error=6, out_of_buffer=1, malformed_packet_errors=1)
        hca.bind()
        daemon.until(lambda new: values(new, hca.name) == [70006, 1000, 1, 51])


def test_ethtool_counters_outlive_a_kill(tmp_path):
    flags = [f"--state.directory={tmp_path}"]
    with simfw.loaded(ethernet=1, rx_crc_errors_phy=500) as (device,):
        simfw.run("ip", "link", "set", device.netdev, "up")
        for reading, total in (500, 500), (7, 507), (9, 509):
            device.set(rx_crc_errors_phy=reading)
            with Daemon(*flags) as daemon:
                daemon.until_value(total, CRC)
                daemon.stop(signal.SIGKILL)


def test_a_frozen_disk_holds_up_no_poll(hca, tmp_path):
    state = simfw.mount_ext4(tmp_path)
    try:
        with Daemon(f"--state.directory={state}") as daemon:
            give_offsets(daemon, hca)
            simfw.run("fsfreeze", "--freeze", str(state))
            try:
                hca.set(symbol_error=1)
                daemon.until_value(70005, SYMBOLS)
                wait_for(lambda: "the disk is slow or stuck" in daemon.log)
                hca.add(symbol_error=1)
                daemon.until_value(70006, SYMBOLS)
            finally:
                simfw.run("fsfreeze", "--unfreeze", str(state))
            wait_for(lambda: dump(f"--state.directory={state}").get(SYMBOLS) == 70006)
            assert daemon.log.count("cannot keep the counters' totals") == 1
    finally:
        simfw.run("umount", str(state))
