"""Checks the registers that are read in band, through vendor class 0x0A, against NVIDIA's mstlink and mstreg."""

import ctypes
import json
import re
import struct

import pytest

import simfw
from simfw import Module, Speed, State, Width, run

GENERAL_INFO, ACCESS_REGISTER = 0x17, 0x51
PPCNT, PDDR = 0x5008, 0x5031
STATISTICS = struct.pack(">2I", 0x00010016, 0)


@pytest.fixture
def hca():
    with simfw.loaded(phy_clock=0) as [device]:
        yield device


def mstlink(*options):
    return json.loads(run("mstlink", "-d", "lid-10", "--json", *options))["result"]["output"]


def mstreg(register, indexes):
    text = run("mstreg", "-d", "lid-10", "--reg_name", register, "--get", "--indexes", indexes)
    return {name: int(value, 16) for name, value in re.findall(r"^(\S+)\s*\| (0x\w+)$", text, re.MULTILINE)}


def get(attribute, modifier=0, register=b"", key=0, pkey_index=0, timeout_ms=20000):
    """Sends a Get to the first port's own LID, and returns the status and the data, or None."""
    umad = ctypes.CDLL("libibumad.so.3")
    port = umad.umad_open_port(b"mlx5_0", 1)
    try:
        agent, header = umad.umad_register(port, 0x0a, 1, 0, None), umad.umad_size()
        mad = struct.pack(">4B4xQH2xIQ4x", 1, 0x0a, 1, 1, 1, attribute, modifier, key) + register
        packet = ctypes.create_string_buffer(bytes(header) + mad, header + 256)
        umad.umad_set_addr(packet, 10, 1, 0, 0x80010000)
        umad.umad_set_pkey(packet, pkey_index)
        assert umad.umad_send(port, agent, packet, 256, timeout_ms, 0) == 0
        assert umad.umad_recv(port, packet, ctypes.byref(ctypes.c_int(256)), -1) == agent
        reply = packet.raw[header:]
        return None if umad.umad_status(packet) else (int.from_bytes(reply[4:6], "big"), reply[36:])
    finally:
        umad.umad_close_port(port)


def test_mstlink_shows_the_link_its_errors_and_its_module(hca):
    hca.flap(speed=Speed.HDR, width=Width.X4)
    hca.set(phy_milliseconds=600_000, received_bits=10**15, raw_errors_lane2=3 * 10**8, effective_errors=70,
            symbol_error=2, status_opcode=15, status_message="Bad signal integrity",
            module_first_lane=4, rx_power_lane6=10, module_serial="SN42", module_temperature=61000)
    shown = {name: value for section in mstlink("-c", "-m").values() for name, value in section.items()}
    expected = {
        "State": "Active", "Speed": "IB-HDR", "Width": "4x", "FEC": "Standard_RS-FEC - (544,514)",
        "Status Opcode": "15", "Recommendation": "Bad signal integrity", "Firmware Version": "28.39.1002",
        "Time Since Last Clear [Min]": "10.0", "Link Down Counter": "1",
        "Raw Physical Errors Per Lane": {"values": ["0", "0", "300000000", "0"]}, "Raw Physical BER": "3E-7",
        "Effective Physical Errors": "70", "Effective Physical BER": "7E-14",
        "Symbol Errors": "2", "Symbol BER": "2E-15",
        "Identifier": "OSFP", "Vendor Serial Number": "SN42", "Transfer Distance [m]": "10",
        "Temperature [C]": "61 [-10..80]", "Voltage [mV]": "3300 [2970..3630]",
        "Rx Power Current [dBm]": "0,0,-20,0 [-10..5]", "Tx Power Current [dBm]": "0.969,0.969,0.969,0.969 [-7.959..5]",
    }
    assert {name: shown[name] for name in expected} == expected
    assert hca.get("clears") == 0 < hca.get("chip_accesses")


def test_old_firmware_gives_whole_decibels(hca):
    hca.set(microwatts=0, module=Module.SFF_8636, rx_power_lane1=250)
    shown = mstlink("-m")["Module Info"]
    assert (shown["Identifier"], shown["Rx Power Current [dBm]"]) == ("QSFP28", "0,-6,0,0 [-10..5]")


def test_histogram(hca):
    hca.set(fec_bins=8, fec_bin_span=2, fec_bin0=2**40, fec_bin7=9)
    shown = mstlink("--rx_fec_histogram", "--show_histogram")["Histogram of FEC Errors"]
    assert [shown[f"Bin {n}"]["values"] for n in (0, 7)] == [["[0:1]", str(2**40)], ["[14:15]", "9"]]
    assert "Bin 8" not in shown


def test_last_drop_and_retransmissions(hca):
    hca.set(down_blame=2, down_intent=1, down_reason=20, peer_down_reason=37, plr_rejected=5, plr_resend_events=6)
    drop = mstreg("PDDR", "local_port=1,pnat=0,lp_msb=0,port_type=0,plane_ind=0,page_select=6")
    assert [drop[name] for name in ("down_blame", "down_intent", "local_reason_opcode", "remote_reason_opcode")] == [
        2, 1, 20, 37]
    counts = mstreg("PPCNT", "local_port=1,pnat=0,lp_msb=0,swid=0,port_type=0,plane_ind=0,grp=0x22,grp_profile=0,"
                    "lp_gl=0,prio_tc=0")
    assert (counts["plr_rcv_code_err_low"], counts["plr_xmit_retry_events_low"]) == (5, 6)


def test_a_get_can_clear(hca):
    def symbol_errors(request=STATISTICS):
        return struct.unpack_from(">Q", get(ACCESS_REGISTER, PPCNT, request)[1], 0x18)[0]

    hca.set(symbol_error=8)
    assert [symbol_errors(struct.pack(">2I", 0x00010016, 1 << 31)), symbol_errors()] == [8, 0]
    hca.add(symbol_error=3)
    assert symbol_errors() == 3
    hca.set(clear_phy=1)
    assert symbol_errors() == 0
    assert [hca.get(name) for name in ("clears", "set_mads", "vendor_mads", "wire_mads")] == [1, 0, 4, 0]


def test_refusals(hca):
    def capable():
        return struct.unpack_from(">I", get(GENERAL_INFO)[1], 124)[0] == 1 << 20

    assert capable()
    hca.set(refused_register=PDDR)
    assert [get(ACCESS_REGISTER, register)[0] for register in (PPCNT, PDDR)] == [0, 0x14]
    hca.set(vendor_fill=0xff)
    assert get(ACCESS_REGISTER, PPCNT) == (0, b"\xff" * 220)
    hca.set(vendor_status=1)
    assert get(ACCESS_REGISTER, PPCNT)[0] == 1
    hca.set(vendor_registers=0)
    assert not capable() and get(ACCESS_REGISTER, PPCNT)[0] == 0x0c


def test_silence(hca):
    hca.plug(vendor_key=7, pkey0=0x7fff, pkey2=0xffff)
    assert get(GENERAL_INFO, key=7, pkey_index=2)
    assert not get(GENERAL_INFO, key=7, pkey_index=0, timeout_ms=50)
    assert not get(GENERAL_INFO, key=0, pkey_index=2, timeout_ms=50)
    assert (hca.get("pkey_violations"), hca.get("traps")) == (1, 1)
    hca.set(state=State.INIT)
    assert not get(GENERAL_INFO, key=7, pkey_index=2, timeout_ms=50)
