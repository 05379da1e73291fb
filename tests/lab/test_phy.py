"""The physical layer's metrics on the real driver, against mstlink and ethtool."""

import math
import os
import re
from pathlib import Path

import pytest

import simfw
from phy_tools import LANES, assert_only_read, mstlink
from simfw import Module, State, Width, run
from support.exporter import Daemon, dump, wait_for
from support.health import config_flag
from support.umad import Program

RAW = "hca_port_raw_lane_errors_total"
RATIO = "hca_port_raw_error_ratio"
BINS = "hca_port_fec_histogram_blocks_total"
CORRECTED = "hca_port_fec_corrected_blocks_total"
LIGHT = "hca_port_module_receive_power_watts"
DIAGNOSIS = "hca_port_diagnosis_info"
REED_SOLOMON = {"fec_counters": 1, "fec_mode": 2}
QUERY_Q_COUNTER = (0x773, 0)  # hw_counters makes it once in each run


def numbers(text):
    return [float(number) for number in re.findall(r"-?\d+(?:\.\d+)?", text)]


def module_row(metrics, name, unit, convert):
    """As mstlink prints it: each lane's value, and then the low and the high limit."""
    limits = metrics.by("threshold", f"hca_port_module_{name}_threshold_{unit}")
    values = [value for _, value in metrics.series(f"hca_port_module_{name}_{unit}")]
    return pytest.approx([convert(value) for value in [*values, limits["low_alarm"], limits["high_alarm"]]], abs=1e-3)


def dbm(watts):
    return 10 * math.log10(watts * 1000)


@pytest.mark.parametrize("card", [
    {"module": Module.CMIS, "module_first_lane": 4, "module_length": 30},
    {"module": Module.SFF_8636, "microwatts": 0, "fec_bins": 8, "fec_bin_span": 2},
], ids=["split CMIS", "SFF-8636 in dBm"])
def test_values_equal_mstlinks(card):
    controls = {"effective_errors": 2**33 + 1, "symbol_error": 17, "status_opcode": 15, "module_temperature": 53000}
    for lane in range(8):
        controls |= {f"rx_power_lane{lane}": 300 + 250 * lane, f"tx_power_lane{lane}": 2400 - 200 * lane,
                     f"bias_lane{lane}": 5000 + 1000 * lane}
    controls |= {f"raw_errors_lane{lane}": 2**34 + 1000 * lane for lane in LANES}
    controls |= {f"fec_bin{errors}": 7**(16 - errors) for errors in range(16)}
    with simfw.loaded(received_bits=10**17, **card, **controls) as [device]:
        metrics = dump()
        assert_only_read(device)
        theirs = mstlink(device, "-c", "-m") | mstlink(device, "--rx_fec_histogram", "--show_histogram")

    assert [str(value) for _, value in metrics.series(RAW)] == theirs["Raw Physical Errors Per Lane"]["values"]
    assert metrics.get("hca_port_phy_effective_errors_total") == int(theirs["Effective Physical Errors"]) == 2**33 + 1
    assert metrics.get("hca_port_phy_symbol_errors_total") == int(theirs["Symbol Errors"]) == 17
    assert metrics.get(DIAGNOSIS, problem="poor_signal", code=theirs["Status Opcode"]) == 1
    bins = [row["values"] for name, row in theirs.items() if name.startswith("Bin ")]
    assert metrics.by("errors", BINS) == {span.strip("[]").replace(":", "-"): int(count) for span, count in bins}

    info = metrics.labels("hca_port_module_info")
    assert [info["type"], info["vendor"].replace(" ", ""), info["part"], info["serial"]] == [
        theirs[name] for name in ("Identifier", "Vendor Name", "Vendor Part Number", "Vendor Serial Number")]
    assert metrics.get("hca_port_module_length_meters") == float(theirs["Transfer Distance [m]"])
    assert numbers(theirs["Temperature [C]"]) == module_row(metrics, "temperature", "celsius", float)
    assert numbers(theirs["Voltage [mV]"]) == module_row(metrics, "supply", "volts", lambda volts: volts * 1000)
    assert numbers(theirs["Bias Current [mA]"]) == module_row(metrics, "bias", "amperes", lambda amps: amps * 1000)
    assert numbers(theirs["Rx Power Current [dBm]"]) == module_row(metrics, "receive_power", "watts", dbm)
    assert numbers(theirs["Tx Power Current [dBm]"]) == module_row(metrics, "transmit_power", "watts", dbm)


def test_totals_pass_32_bits_and_outlast_a_clear_through_the_umad_program():
    with simfw.loaded(phy_clock=0, received_bits=10**15, phy_milliseconds=10**6, raw_errors_lane2=900, fec_bin1=50,
                      fec_corrected_blocks=2**32 - 10, plr_received=1000, plr_rejected=3, **REED_SOLOMON) as [device]:
        for node in Path("/dev/infiniband").glob("umad*"):
            os.chmod(node, 0o600)
        user = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
        with Program(user=65534) as program, Daemon(program.flag, prefix=user) as daemon:
            first = daemon.until_value(2**32 - 10, CORRECTED)
            assert first.get("hca_port_phy_rejected_codewords_total") == 3 and first.get(RATIO) is None

            device.add(fec_corrected_blocks=2**33, raw_errors_lane2=100)
            daemon.until_value(1000, RAW, lane=2)
            daemon.until_value(3 * 2**32 - 10, CORRECTED)

            device.set(clear_phy=1)
            device.add(raw_errors_lane2=5, received_bits=10**12, fec_bin1=2, fec_corrected_blocks=4)
            daemon.until(lambda m: (m.get(RAW, lane=2), m.get(BINS, errors=1), m.get(CORRECTED)) == (
                1005, 52, 3 * 2**32 - 6))
        assert_only_read(device)


def test_totals_outlast_a_restart_and_a_time_without_registers(tmp_path):
    state = {"env": {"STATE_DIRECTORY": str(tmp_path), "RUNTIME_DIRECTORY": str(tmp_path)}}
    counts = {"received_bits": 10**15, "raw_errors_lane2": 900, "fec_corrected_blocks": 2**34}
    with simfw.loaded(**counts, **REED_SOLOMON) as [device]:
        with Daemon(**state) as daemon:
            daemon.until(lambda metrics: (metrics.get(RAW, lane=2), metrics.get(CORRECTED)) == (900, 2**34))

        device.set(clear_phy=1)
        device.add(raw_errors_lane2=5, fec_corrected_blocks=7)
        with Daemon("--no-collector.phy", **state) as daemon:
            assert daemon.after_polls(2).get(CORRECTED) is None

        device.add(fec_corrected_blocks=1)
        with Daemon(**state) as daemon:
            metrics = daemon.until(lambda metrics: metrics.get(RAW, lane=2) and metrics.get(CORRECTED))
            assert (metrics.get(RAW, lane=2), metrics.get(CORRECTED)) == (905, 2**34 + 8)


def test_the_ratio_is_that_of_the_last_window():
    with simfw.loaded(phy_clock=0, received_bits=10**15, raw_errors_lane0=10**12) as [device], Daemon() as daemon:
        daemon.until_value(10**12, RAW, lane=0)

        def has_ratio_after_more_errors():
            # A reading can fall between the two writes, and the next window is then tried.
            device.add(raw_errors_lane1=3000, received_bits=10**12)
            received = device.get("received_bits") // 8
            return daemon.until_value(received, "hca_port_phy_received_bytes_total").get(RATIO) == 3e-9

        wait_for(has_ratio_after_more_errors)


def test_a_link_up_reads_each_register_once_and_shows_only_the_lanes_in_use():
    with simfw.loaded(width=Width.X2, fec_bin0=1, plr_received=1, fec_corrected_blocks=1, **REED_SOLOMON) as [device]:
        with Daemon(interval="1h") as daemon:
            metrics = daemon.until(lambda m: m.series(LIGHT))
            assert list(metrics.by("lane", LIGHT)) == list(metrics.by("lane", RAW)) == ["0", "1"]
            assert device.get("vendor_mads") == 11


@pytest.mark.parametrize("refusal, gets", [
    ({"vendor_registers": 0}, 1),
    ({"vendor_key": 1}, 1),
    ({"vendor_status": 0x0c}, 2),
    ({"vendor_fill": 0xff}, 2),
], ids=lambda case: next(iter(case)) if isinstance(case, dict) else "")
def test_a_refusal_costs_one_try_whatever_the_link_does(refusal, gets):
    with simfw.loaded(**refusal) as [device], Daemon() as daemon:
        wait_for(lambda: "does not tell of its physical layer" in daemon.log)
        daemon.after_polls()
        assert "warning" not in daemon.log
        # This is itself a warning, and so is a counter's Get that it cuts off.
        device.flap()
        daemon.until_value(1, "hca_port_link_downed_total")
        metrics = daemon.after_polls(4)
        assert device.get("vendor_mads") == gets and device.get("traps") <= 1
        assert not metrics.series(LIGHT) and not metrics.series(RAW, interface=None)
        assert "collector phy" not in daemon.log
        assert daemon.log.count("does not tell of its physical layer") == 1


def test_a_key_that_is_turned_on_later_is_not_tried_for_each_register():
    with simfw.loaded(fec_bin0=1) as [device], Daemon() as daemon:
        daemon.until(lambda metrics: metrics.series(LIGHT))
        device.set(vendor_key=1)
        daemon.until(lambda metrics: "want of a vendor key" in daemon.log and not metrics.series(LIGHT))
        assert not daemon.after_polls(3).series(RAW) and device.get("traps") == 3


def test_one_refused_register_costs_only_its_own_series():
    with simfw.loaded(refused_register=0x5002, fec_bin0=1):
        metrics = dump()
        assert metrics.get("hca_port_module_temperature_celsius") == 40 and not metrics.series(LIGHT)
        assert len(metrics.series(RAW)) == 4 and len(metrics.series(BINS)) == 16


def test_management_and_virtual_functions_are_never_asked():
    with simfw.loaded(vfs=1) as [device]:
        [function] = device.enable_vfs(1)
        manager = simfw.Device(1).plug(board_id="MT_0000001121")
        metrics = dump("--device.virtual-functions=full")
        assert {labels["device"] for labels, _ in metrics.series(RAW)} == {device.name}
        assert function.get("vendor_mads") == manager.get("vendor_mads") == 0


def ethtool(interface):
    return {name: int(value) for name, value in re.findall(r"(\w+): (\d+)", run("ethtool", "-S", interface))}


def test_the_ipoib_interface_stands_in_only_where_registers_cannot_be_read():
    simfw.modprobe("ib_ipoib")
    try:
        with simfw.loaded(2, raw_errors_lane3=2**35, received_bits=10**17) as [asked, closed]:
            closed.set(vendor_registers=0, module_error=3)
            metrics, theirs = dump(), ethtool(closed.netdev)
            assert metrics.by("lane", RAW, device=closed.name, interface=closed.netdev) == {
                str(lane): theirs[f"rx_err_lane_{lane}_phy"] for lane in LANES}
            assert metrics.get("hca_port_module_events_total", event="bus_stuck") == theirs["module_bus_stuck"] == 1
            assert metrics.get(RAW, device=asked.name, lane=3) == metrics.get(RAW, device=closed.name, lane=3) == 2**35
    finally:
        run("rmmod", "ib_ipoib")


def test_an_ethernet_port_has_the_same_metrics_and_says_why_it_has_no_link():
    bins = {f"fec_bin{errors}": 5**(16 - errors) for errors in range(16)}
    with simfw.loaded(ethernet=1, raw_errors_lane1=77, **bins) as [device]:
        assert dump().get(DIAGNOSIS, problem="disabled", interface=device.netdev) == 1
        run("ip", "link", "set", device.netdev, "up")
        with Daemon() as daemon:
            metrics = daemon.until_value(77, RAW, lane=1, interface=device.netdev)
            has_histogram = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) >= (6, 18)
            assert list(metrics.by("errors", BINS).values()) == (list(bins.values()) if has_histogram else [])

            device.set(status_opcode=1024, state=State.DOWN)
            daemon.until_value(1, DIAGNOSIS, problem="no_cable", detail="no cable is plugged in")
            assert "No cable" in run("ethtool", device.netdev)
            device.set(state=State.ACTIVE)
            daemon.until(lambda m: not m.series(DIAGNOSIS))
        assert device.get("vendor_mads") == 0


def test_a_steady_port_gets_four_register_queries_in_twelve_polls(tmp_path):
    with simfw.loaded(fec_bin0=1, plr_received=1, fec_corrected_blocks=1, **REED_SOLOMON) as [device]:
        with Daemon(config_flag(tmp_path, "intervals: {hw_counters: 100ms}")) as daemon:
            daemon.until(lambda metrics: metrics.series(LIGHT))
            daemon.after_polls(2)
            first = device.seen()[QUERY_Q_COUNTER]
            queries = device.get("vendor_mads")
            wait_for(lambda: device.seen()[QUERY_Q_COUNTER] >= first + 72, pause=0.2)
            queries = device.get("vendor_mads") - queries
            polls = device.seen()[QUERY_Q_COUNTER] - first
    # Each of the six readings may fall just inside the span, or just outside it.
    assert queries == pytest.approx(polls * 4 / 12, abs=6)
