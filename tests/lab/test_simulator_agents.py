"""Checks that rdma-core's own tools read the simulated subnet and performance agents as intended."""

import ctypes
import re
import time

import pytest

import pma_names
import simfw
from simfw import Speed, State, Width, fields, run

TRAFFIC, ERRORS, RECEIVE_DETAILS, DISCARD_DETAILS = (
    {control: field for control, field, _ in rows}
    for rows in (pma_names.TRAFFIC, pma_names.ERRORS, pma_names.RECEIVE_DETAILS, pma_names.DISCARD_DETAILS))
PLAIN_FEC = {
    "sync_header_errors": "SyncHeaderErrorCounter",
    "unknown_blocks": "UnknownBlockCounter",
    **{f"error_detection_lane{n}": f"ErrorDetectionCounterLane{n}" for n in range(4)},
    **{f"fec_corrected_lane{n}": f"FECCorrectableBlockCtrLane{n}" for n in range(4)},
    **{f"fec_uncorrectable_lane{n}": f"FECUncorrectableBlockCtrLane{n}" for n in range(4)},
}
RS_FEC = {
    **{f"fec_corrected_lane{n}": f"FECCorrectableSymbolCtrLane{n}" for n in range(4)},
    "fec_corrected_blocks": "PortFECCorrectableBlockCtr",
    "fec_uncorrectable_blocks": "PortFECUncorrectableBlockCtr",
    "fec_corrected_symbols": "PortFECCorrectedSymbolCtr",
}


@pytest.fixture
def hca():
    with simfw.loaded() as [device]:
        yield device


@pytest.mark.parametrize("options, switches, names, first", [
    ([], {}, ERRORS | TRAFFIC, 1),
    (["-x"], {"extended_errors": 1}, TRAFFIC | ERRORS | {"qp1_dropped": "QP1Dropped"}, 2**40),
    (["-E"], {"details": 1}, RECEIVE_DETAILS, 300),
    (["-D"], {"details": 1}, DISCARD_DETAILS, 300),
    (["-T"], {"fec_counters": 1}, PLAIN_FEC, 300),
    (["-T"], {"fec_counters": 1, "fec_mode": 1}, PLAIN_FEC, 300),
    (["-T"], {"fec_counters": 1, "fec_mode": 2}, RS_FEC, 2**20),
], ids=["basic", "extended", "receive", "discard", "no-fec", "fire-code", "rs-fec"])
def test_perfquery_finds_each_counter_in_its_place(hca, options, switches, names, first):
    values = {control: first + n for n, control in enumerate(names)}
    hca.set(**switches, **values)
    seen = fields("perfquery", *options)
    assert {control: int(seen[field]) for control, field in names.items()} == values


def test_optional_counters_are_off_by_default(hca):
    hca.set(symbol_error=70000)
    assert fields("perfquery")["SymbolErrorCounter"] == "65535"
    assert "SymbolErrorCounter" not in fields("perfquery", "-x")
    for option in "-E", "-T":
        with pytest.raises(RuntimeError):
            run("perfquery", option)


def test_narrow_and_wide_errors_are_cleared_apart(hca):
    hca.set(extended_errors=1, symbol_error=70000, clear_errors=16)
    hca.set(symbol_error=70005, clear_errors=64)
    hca.add(symbol_error=2)
    assert fields("perfquery")["SymbolErrorCounter"] == hca.attribute("ports/1/counters/symbol_error") == "7"
    assert fields("perfquery", "-x")["SymbolErrorCounter"] == "2"


def test_gets_that_firmware_leaves_to_the_driver_time_out(hca):
    """The driver's reply has no header."""
    hca.set(kernel_responder=1, symbol_error=77)
    with pytest.raises(RuntimeError, match="timed out"):
        run("perfquery", "-t", "200")
    assert hca.attribute("ports/1/counters/symbol_error") == "77"


def test_only_mads_see_the_traffic_of_other_functions(hca):
    hca.set(port_xmit_data=5, other_port_xmit_data=100)
    assert hca.attribute("ports/1/counters/port_xmit_data") == "5"
    assert fields("perfquery", "-x")["PortXmitData"] == "105"


def test_traffic_follows_the_clock_while_the_port_is_active(hca):
    start = time.monotonic()
    hca.set(xmit_rate=10**9)
    time.sleep(0.1)
    hca.set(state=State.DOWN)
    elapsed = time.monotonic() - start
    words = int(hca.attribute("ports/1/counters/port_xmit_data"))
    assert 10**8 <= words * 4 <= elapsed * 10**9
    assert (hca.get("port_xmit_data"), hca.get("port_rcv_data")) == (words, 0)


@pytest.mark.parametrize("controls, hint", [
    ({"speed": Speed.QDR, "max_speed": Speed.FDR, "peer_max_speed": Speed.FDR10}, "Could be FDR10"),
    ({"speed": Speed.HDR}, "Could be 106.25 Gbps"),
    ({"width": Width.X2}, "Could be 4X"),
    ({"speed": Speed.HDR, "peer_max_speed": Speed.HDR}, '"leaf 7" ( )'),
])
def test_iblinkinfo_compares_the_ends(hca, controls, hint):
    hca.flap(peer_description="leaf 7", **controls)
    assert hint in run("iblinkinfo")


def test_enabled_masks_are_narrower_than_supported(hca):
    hca.set(speeds_enabled=Speed.SDR | Speed.EDR, peer_widths_enabled=Width.X2)
    local, peer = fields("smpquery", "-D", "pi", "0", "1"), fields("smpquery", "-D", "pi", "0,1", "11")
    assert (local["LinkSpeedEnabled"], local["LinkSpeedExtEnabled"]) == ("2.5 Gbps", "25.78125 Gbps")
    assert "106.25" in local["LinkSpeedExtSupported"]
    assert (peer["LinkWidthEnabled"], peer["LinkWidthSupported"]) == ("2X", "1X or 4X or 2X")


@pytest.mark.skipif(simfw.KERNEL < (6, 7), reason="the kernel predates XDR")
def test_xdr(hca):
    hca.set(max_speed=Speed.XDR, speed=Speed.XDR)
    assert hca.attribute("ports/1/rate") == "800 Gb/sec (4X XDR)"
    # Debian 12's smpquery predates XDR, so look at byte 56 of PortInfo.
    words = run("smpdump", "-D", "0", "0x15", "1").split()
    assert words[28][:2] == "29"


def test_function_without_smi_fails_the_send(hca):
    hca.set(no_smi=1)
    with pytest.raises(RuntimeError, match="send failed; Invalid argument"):
        run("smpquery", "-D", "ni", "0")


@pytest.mark.skipif(simfw.KERNEL < (6, 11), reason="the driver predates planes")
def test_planarized_function_refuses_smp_agents(hca):
    hca.plug(planarized=1)
    assert int(hca.attribute("ports/1/cap_mask"), 16) & 1 << 10
    # The tools register every class at once, so ask the library for one at a time.
    umad = ctypes.CDLL("libibumad.so.3")
    port = umad.umad_open_port(hca.name.encode(), 1)
    try:
        performance, directed_smp = (umad.umad_register(port, kind, 1, 0, None) for kind in (0x04, 0x81))
    finally:
        umad.umad_close_port(port)
    assert performance >= 0 > directed_smp


def test_m_key_is_shown_then_hidden_then_required(hca):
    hca.set(mkey=0x1234, peer_mkey=0x1234, peer_mkey_level=2)
    assert int(fields("smpquery", "-K", "-D", "pi", "0", "1")["Mkey"], 16) == 0x1234
    hca.set(mkey_level=1)
    assert int(fields("smpquery", "-K", "-D", "pi", "0", "1")["Mkey"], 16) == 0
    run("smpquery", "-y", "0x1234", "-D", "ni", "0,1")
    assert hca.get("traps") == 0
    with pytest.raises(RuntimeError):
        run("smpquery", "-t", "20", "-D", "ni", "0,1")
    assert hca.get("traps") > 0


def test_narrow_agent_has_no_extended_counters(hca):
    hca.plug(extended=0, port_xmit_data=2**40)
    assert fields("perfquery")["PortXmitData"] == hca.attribute("ports/1/counters/port_xmit_data") == str(2**32 - 1)
    with pytest.raises(RuntimeError):
        run("perfquery", "-x")


def test_subnet_as_the_manager_set_it(hca):
    hca.set(lid=77, sm_lid=5, mtu=2048, response_time=19, qkey_violations=3, pkey1=0x8123, tick=31)
    port = fields("smpquery", "-D", "pi", "0", "1")
    names = "Lid", "SMLid", "NeighborMTU", "RespTimeVal", "QkeyViolations"
    assert [port[name] for name in names] == ["77", "5", "2048", "19", "3"]
    assert re.search(r"Base lid: 77\n.*\n\s*SM lid: 5\n", run("ibstat"))
    assert "0: 0xffff 0x8123 0x0000" in run("smpquery", "-D", "pkeys", "0")
    assert hca.attribute("ports/1/pkeys/1") == "0x8123"
    assert fields("perfquery", "-c")["Tick"] == "0x1f"


def test_peer(hca):
    hca.set(peer_guid=0xabc, peer_port=40, peer_description="x" * 64, peer_response_time=19)
    node = fields("smpquery", "-D", "ni", "0,1")
    assert (int(node["Guid"], 16), node["LocalPort"]) == (0xabc, "40")
    assert (hca.get("wire_mads"), hca.get("set_mads")) == (1, 0)
    assert "x" * 63 in run("smpquery", "-D", "nd", "0,1")
    assert fields("smpquery", "-D", "pi", "0,1", "0")["RespTimeVal"] == "19"


def test_smps_are_lost_or_late(hca):
    hca.set(drop_smps=100)
    with pytest.raises(RuntimeError):
        run("smpquery", "-t", "20", "-D", "ni", "0,1")
    assert 100 - hca.get("drop_smps") == hca.get("wire_mads") > 0

    hca.set(drop_smps=0, peer_delay_ms=500)
    start = time.monotonic()
    run("smpquery", "-t", "20000", "-D", "ni", "0,1")
    assert time.monotonic() - start >= 0.49

    hca.set(drop_mads=1)
    run("smpquery", "-D", "ni", "0")
    with pytest.raises(RuntimeError):
        run("perfquery", "-t", "20")


def test_limited_member_cannot_ask_itself(hca):
    hca.plug(pkey0=0x7fff, pkey1=0xffff)
    with pytest.raises(RuntimeError):
        run("perfquery", "-t", "20")
    assert int(fields("smpquery", "-D", "pi", "0", "1")["PkeyViolations"]) > 0
    hca.set(pkey0=0xffff)
    assert fields("perfquery")["PortSelect"] == "1"


def test_sets_are_counted_and_change_nothing(hca):
    hca.set(symbol_error=5)
    run("perfquery", "-R")
    assert (hca.get("set_mads"), fields("perfquery")["SymbolErrorCounter"]) == (1, "5")


def test_states(hca):
    for controls, shown in [({"state": State.DOWN}, ("Down", "Polling")),
                            ({"physical_state": 5}, ("Down", "LinkUp")),
                            ({"state": State.INIT}, ("Initializing", "LinkUp"))]:
        hca.set(**controls)
        assert re.search(r"State: (\w+)\s+Physical state: (\w+)", run("ibstat")).groups() == shown
    hca.set(state=State.ACTIVE, width=Width.X2, speed=Speed.HDR)
    assert hca.attribute("ports/1/rate") == "100 Gb/sec (2X HDR)"
    assert hca.attribute("ports/1/counters/link_downed") == "1"
    hca.set(kernel_speed=Speed.SDR)
    assert hca.attribute("ports/1/rate") == "5 Gb/sec (2X SDR)"
