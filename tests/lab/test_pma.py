"""Counters from the performance agent, and what happens when it cannot be asked."""

import contextlib
import signal
from pathlib import Path

import pytest

import simfw
from pma_names import CAST, DISCARD_DETAILS, ERRORS, RECEIVE_DETAILS, TRAFFIC, distinct, exported, printed
from poll_costs import assert_polls_cost
from simfw import State, fields
from support.exporter import Daemon, dump, wait_for
from support.tools import assert_promtool_accepts
from support.umad import Program

SYMBOLS, FLAPS = "hca_port_symbol_errors_total", "hca_port_link_downed_total"
PACKETS = "hca_port_transmit_packets_total"
NO_NETLINK = ["python3", str(Path(__file__).with_name("without_netlink.py"))]


@pytest.fixture
def hca():
    return simfw.load()[0]


def until_sources(daemon, traffic, errors):
    return daemon.until_value(1, "hca_port_source_info", traffic=traffic, errors=errors)


def assert_within_budget(device, count, least=6, most=11):
    assert_polls_cost(device, 0.15, least, most, count)


def test_counters_equal_perfquerys():
    wide, narrow = simfw.load(2)
    old = simfw.Device(2).plug(extended=0)
    wide.set(extended_errors=1, other_port_xmit_data=1000, **distinct(TRAFFIC + CAST + ERRORS, 2**40))
    for device in narrow, old:
        device.set(other_port_rcv_packets=500, **distinct(ERRORS, 1), **distinct(TRAFFIC + CAST, 2**30))
    metrics = dump()

    for device, from_extended, from_basic in [
            (wide, TRAFFIC + CAST + ERRORS, []), (narrow, TRAFFIC + CAST, ERRORS), (old, [], TRAFFIC + ERRORS)]:
        for options, rows in (["-x"], from_extended), ([], from_basic):
            if rows:
                seen = fields("perfquery", "-C", device.name, *options)
                assert exported(metrics, rows, device=device.name) == printed(seen, rows)
        assert metrics.get("hca_port_source_info", device=device.name, traffic="pma", errors="pma") == 1
    assert set(exported(metrics, CAST, device=old.name).values()) == {None}
    # These agents refuse the optional attributes.
    assert not metrics.samples("hca_port_fec_") and not metrics.samples("hca_port_receive_error_details")
    assert not any(value for _, value in metrics.series("hca_collector_errors_total"))


def test_a_port_whose_gets_reach_the_driver_is_read_from_sysfs(hca):
    """The driver's own agent replies without a header, so that nobody gets its answer."""
    hca.set(kernel_responder=1, details=1, fec_counters=1, **distinct(TRAFFIC + CAST + ERRORS, 1))
    metrics = dump()
    assert metrics.get("hca_port_source_info", traffic="sysfs", errors="sysfs") == 1
    in_sysfs = {field: hca.attribute(f"ports/1/counters/{file}") for file, field, _ in TRAFFIC + CAST + ERRORS}
    assert exported(metrics, TRAFFIC + CAST + ERRORS) == printed(in_sysfs, TRAFFIC + CAST + ERRORS)
    assert not metrics.samples("hca_port_receive_error_details")
    assert not any(value for _, value in metrics.series("hca_collector_errors_total"))


def test_details_and_fec_counters_equal_perfquerys():
    plain, solomon = simfw.load(2)
    lanes = {f"{kind}_lane{lane}": 10**power + lane for lane in range(4)
             for power, kind in enumerate(["error_detection", "fec_uncorrectable", "fec_corrected"], 2)}
    plain.set(fec_counters=1, fec_mode=1, details=1, sync_header_errors=5, unknown_blocks=6, **lanes,
              **distinct(RECEIVE_DETAILS + DISCARD_DETAILS, 300))
    solomon.set(fec_counters=1, fec_mode=2, fec_corrected_blocks=7, fec_uncorrectable_blocks=8,
                fec_corrected_symbols=9, **lanes)
    metrics = dump()
    assert_promtool_accepts(metrics.text)

    for option, family, rows in ("-E", "receive_error", RECEIVE_DETAILS), ("-D", "transmit_discard", DISCARD_DETAILS):
        seen = fields("perfquery", "-C", plain.name, option)
        assert metrics.by("cause", f"hca_port_{family}_details_total") == printed(seen, rows)
    for device, sums in [
            (plain, {"fec_corrected_blocks": "FECCorrectableBlock", "fec_uncorrectable_blocks": "FECUncorrectableBlock",
                     "lane_errors": "ErrorDetection", "sync_header_errors": "SyncHeader", "unknown_blocks": "Unknown"}),
            (solomon, {"fec_corrected_blocks": "PortFECCorrectable", "fec_uncorrectable_blocks": "PortFECUncorrectable",
                       "fec_corrected_symbols": "PortFECCorrectedSymbol"})]:
        seen = fields("perfquery", "-C", device.name, "-T")
        for name, prefix in sums.items():
            total = sum(int(value) for field, value in seen.items() if field.startswith(prefix))
            assert metrics.get(f"hca_port_{name}_total", device=device.name) == total > 0
    assert metrics.by("lane", "hca_port_fec_lane_corrected_symbols_total") == {
        str(lane): int(seen[f"FECCorrectableSymbolCtrLane{lane}"]) for lane in range(4)}


def test_symbol_errors_pass_65535_or_are_flagged():
    wide, narrow = simfw.load(2)
    wide.set(extended_errors=1, symbol_error=65000)
    with Daemon() as daemon:
        for device in wide, narrow:
            device.set(symbol_error=70000)
        metrics = daemon.until(lambda new: new.by("device", SYMBOLS) == {wide.name: 70000, narrow.name: 65535})
        assert metrics.by("device", "hca_port_saturated", counter="symbol_error") == {narrow.name: 1}


@pytest.mark.parametrize("wide", [1, 0], ids=["wide", "narrow"])
def test_flaps_that_change_the_source_count_once(hca, wide):
    hca.set(extended_errors=wide, link_downed=5, symbol_error=20, port_xmit_packets=100, other_port_xmit_packets=900)
    with Daemon() as daemon:
        for flaps, cleared in (6, None), (7, 16), (8, 64):
            if cleared:
                hca.set(clear_errors=cleared)
                daemon.after_polls(2, "counters")
            hca.set(state=State.DOWN)
            hca.add(symbol_error=1)
            metrics = daemon.until(lambda new: (new.get(FLAPS), new.get(SYMBOLS)) == (flaps, flaps + 15)
                                   and new.get("hca_port_source_info", traffic="pma", errors="sysfs"))
            assert metrics.get(PACKETS) == 1000
            hca.set(state=State.ACTIVE)
            metrics = until_sources(daemon, "pma", "pma")
            assert (metrics.get(FLAPS), metrics.get(SYMBOLS), metrics.get(PACKETS)) == (flaps, flaps + 15, 1000)


def test_a_port_that_starts_down_moves_to_its_agent_and_keeps_to_the_budget(hca):
    hca.set(state=State.DOWN, extended_errors=1, details=1, fec_counters=1, symbol_error=70000, port_xmit_packets=100,
            other_port_xmit_packets=900)
    with Daemon(interval="150ms") as daemon:
        assert until_sources(daemon, "sysfs", "sysfs").get(SYMBOLS) == 65535
        assert_within_budget(hca, 4)

        hca.set(port_xmit_packets=110, state=State.ACTIVE)
        metrics = daemon.until(lambda new: new.series("hca_port_peer_info"))
        assert (metrics.get(SYMBOLS), metrics.get(PACKETS), metrics.get(FLAPS)) == (65535, 110, 1)
        hca.add(symbol_error=3, other_port_xmit_packets=5, fec_uncorrectable_lane1=2)
        wire = hca.get("wire_mads")
        assert_within_budget(hca, 14, least=3, most=9)
        metrics = daemon.until_value(2, "hca_port_fec_uncorrectable_blocks_total")
        assert (metrics.get(SYMBOLS), metrics.get(PACKETS)) == (65538, 115)
        assert (hca.get("wire_mads"), hca.get("set_mads")) == (wire, 0)


def test_a_port_that_stays_down_is_cheap_without_umad_too(hca):
    hca.set(state=State.DOWN)
    with Daemon("--no-umad", interval="150ms"):
        assert_within_budget(hca, 4)


def test_timeouts_fall_back_to_sysfs_and_return(hca):
    def withholds_traffic_at_first():
        return daemon.until_value(1, "hca_port_source_info", errors="sysfs").get(PACKETS) is None

    def withholds_traffic_another_time():
        hca.set(drop_mads=0)
        until_sources(daemon, "pma", "pma")
        hca.set(drop_mads=1)
        return withholds_traffic_at_first()

    hca.set(port_xmit_packets=100, other_port_xmit_packets=900)
    with Daemon() as daemon:
        assert until_sources(daemon, "pma", "pma").get(PACKETS) == 1000
        hca.set(drop_mads=1)
        hca.add(port_xmit_packets=7, symbol_error=4)
        withheld = withholds_traffic_at_first()
        until_sources(daemon, "sysfs", "sysfs")
        hca.add(port_xmit_packets=3, symbol_error=1)
        hca.set(drop_mads=0)
        metrics = until_sources(daemon, "pma", "pma")
        assert (metrics.get(PACKETS), metrics.get(SYMBOLS)) == (1003, 5)
        assert daemon.log.count("cannot ask port 1") == 1
        # That state lasts for two polls, which a slow scrape can miss.
        assert withheld or wait_for(withholds_traffic_another_time)


def test_twelve_silent_ports_do_not_look_hung(hca, tmp_path):
    """mlx5 has one port to a device. So a made-up folder repeats it, and hca_exporter_umad never answers."""
    for number in range(1, 13):
        (tmp_path / f"ports/{number}").mkdir(parents=True)
    disguise = f"""for port in {tmp_path}/ports/*; do mount --bind {hca.sysfs}/ports/1 $port; done
                   mount --rbind {tmp_path}/ports {hca.sysfs}/ports; mount -t tmpfs none /dev/infiniband; exec "$@" """
    prefix = ["unshare", "--mount", "sh", "-ec", disguise, "sh", *NO_NETLINK]
    with Program() as program, contextlib.ExitStack() as stack:
        program.process.send_signal(signal.SIGSTOP)
        # A poll may take an interval. Waiting a second for each port would take three, and the files take far less.
        daemon = stack.enter_context(Daemon(program.flag, "--no-collector.hw_counters", interval="4s", prefix=prefix))
        daemon.until(lambda new: len(new.series("hca_port_source_info", traffic="sysfs", errors="sysfs")) == 12)
        assert "stuck" not in daemon.log


@pytest.mark.parametrize("prefix", [[], NO_NETLINK], ids=["netlink", "sysfs"])
def test_a_new_lid_is_used_at_once(hca, prefix):
    with Daemon("--no-collector.link", prefix=prefix) as daemon:
        until_sources(daemon, "pma", "pma")
        hca.set(lid=77, symbol_error=1)
        daemon.until(lambda new: new.get(SYMBOLS) == 1 and new.get("hca_port_source_info", errors="pma"))
        daemon.after_polls(3, "counters")
        # The change itself may fall between a poll's query and its Get.
        assert hca.get("wire_mads") <= 1


def test_ports_without_a_usable_agent_use_sysfs():
    without_lid, initializing, _ = simfw.load(3)
    without_lid.set(lid=0xffff)
    initializing.set(state=State.INIT)
    simfw.create_soft_roce()
    try:
        # Newer kernels give it the standard files too.
        rxe = "sysfs" if (simfw.DEVICES / "rxe0/ports/1/counters").exists() else "driver"
        metrics = dump("--no-collector.link")
    finally:
        simfw.delete_soft_roce()
    assert {labels["device"]: labels["traffic"] for labels, _ in metrics.series("hca_port_source_info")} == {
        "mlx5_0": "sysfs", "mlx5_1": "sysfs", "mlx5_2": "pma", "rxe0": rxe}
    assert without_lid.get("wire_mads") == initializing.get("wire_mads") == 0

    metrics = dump("--no-umad")
    assert len(metrics.series("hca_port_source_info", traffic="sysfs")) == 3 and not metrics.samples("hca_port_peer")
