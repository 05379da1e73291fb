"""Checks that the kernel and rdma-core's own tools read the simulated adapter as intended."""

import ctypes
import errno
import re
import socket
import time
from pathlib import Path

import pytest

import pma_names
import simulator
from simulator import Speed, State, Width, fields, run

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
    with simulator.loaded() as [device]:
        yield device


def replace(device, **parameters):
    device.unplug()
    device.plug(**parameters)


def sysfs(device, path):
    return (device.sysfs / path).read_text().strip()


def eventually(condition):
    deadline = time.monotonic() + 10
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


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
    assert fields("perfquery")["SymbolErrorCounter"] == sysfs(hca, "ports/1/counters/symbol_error") == "7"
    assert fields("perfquery", "-x")["SymbolErrorCounter"] == "2"


def test_kernel_responder_answers_unknown_attributes_with_port_counters(hca):
    hca.set(kernel_responder=1, symbol_error=77)
    assert "CapMask: 0x200 " in run("perfquery", "-x")
    assert fields("perfquery", "-E")["PortLocalPhysicalErrors"] == "77"


def test_only_mads_see_the_traffic_of_other_functions(hca):
    hca.set(port_xmit_data=5, other_port_xmit_data=100)
    assert sysfs(hca, "ports/1/counters/port_xmit_data") == "5"
    assert fields("perfquery", "-x")["PortXmitData"] == "105"


def test_traffic_follows_the_clock_while_the_port_is_active(hca):
    start = time.monotonic()
    hca.set(xmit_rate=10**9)
    time.sleep(0.1)
    hca.set(state=State.DOWN)
    elapsed = time.monotonic() - start
    words = int(sysfs(hca, "ports/1/counters/port_xmit_data"))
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


def test_xdr(hca):
    hca.set(max_speed=Speed.XDR, speed=Speed.XDR)
    assert sysfs(hca, "ports/1/rate") == "800 Gb/sec (4X XDR)"
    # Debian 12's smpquery predates XDR, so look at byte 56 of PortInfo.
    words = run("smpdump", "-D", "0", "0x15", "1").split()
    assert words[28][:2] == "29"


def test_ports_are_independent_and_tallied_apart(hca):
    replace(hca, ports=12)
    last = hca.port(12)
    last.set(symbol_error=9, peer_description="x" * 64)
    hca.set(state=State.DOWN)
    # ibstat refuses a device with this many ports.
    assert re.findall(r" state (\w+)", run("rdma", "link")) == ["DOWN"] + ["ACTIVE"] * 11
    assert "x" * 63 in run("smpquery", "-C", hca.name, "-P", "12", "-D", "nd", "0,12")
    assert fields("perfquery", "-C", hca.name, "-P", "12")["SymbolErrorCounter"] == "9"
    assert hca.get("wire_mads") == last.get("wire_mads") > hca.port(1).get("wire_mads") == 0
    last.set(commands=0)
    sysfs(hca, "ports/12/rate")
    sysfs(hca, "ports/12/counters/symbol_error")
    assert last.get("commands") == 6


def test_function_without_smi_fails_the_send(hca):
    hca.set(no_smi=1)
    with pytest.raises(RuntimeError, match="send failed; Invalid argument"):
        run("smpquery", "-D", "ni", "0")


def test_planarized_function_refuses_smp_agents(hca):
    replace(hca, planarized=1)
    assert int(sysfs(hca, "ports/1/cap_mask"), 16) & 1 << 10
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


def test_device_counters(hca):
    assert not (hca.sysfs / "hw_counters").exists()
    replace(hca, device_counters=1)
    hca.hw_counters.set(out_of_buffer=2**32 + 3)
    eventually(lambda: sysfs(hca, "hw_counters/out_of_buffer") == "3")
    assert sysfs(hca, "ports/1/hw_counters/out_of_buffer") == "0"


def test_unplugging_ends_open_files_and_spares_other_devices(hca):
    second = simulator.Device(1)
    second.plug()
    with open(second.sysfs / "ports/1/state") as state:
        second.set(stall=1)
        second.unplug()
        with pytest.raises(OSError) as error:
            state.read()
    assert error.value.errno == errno.ENODEV
    assert run("ibstat", "-l").split() == [hca.name]


def test_pcie_parent(hca):
    if not (hca.sysfs / "device").exists():
        pytest.skip("needs LAB_PCIE=1")
    assert (hca.sysfs / "device/driver").resolve().name == "mlx5_core"
    assert "GT/s" in sysfs(hca, "device/current_link_speed")

    [sensor] = hca.sysfs.glob("device/hwmon/*/temp1_input")
    hca.set(temperature=71000, commands=0)
    assert (int(sensor.read_text()), hca.get("commands")) == (71000, 1)

    for kind, error in ("correctable", {"correctable": 1}), ("nonfatal", {"uncorrectable": 1 << 14}):
        before = sysfs(hca, f"device/aer_dev_{kind}")
        hca.inject_pcie_error(**error)
        eventually(lambda: sysfs(hca, f"device/aer_dev_{kind}") != before)


def test_network_card_has_statistics():
    if not Path("/sys/class/net/eth0").exists():
        pytest.skip("needs LAB_NICS=1")
    assert "rx_flow_control_xoff" in run("ethtool", "-S", "eth0")


def test_soft_roce():
    simulator.create_soft_roce()
    try:
        port = simulator.DEVICES / "rxe0/ports/1"
        assert (port / "state").read_text() == "4: ACTIVE\n"
        address = socket.inet_aton("127.9.0.1").hex()
        eventually(lambda: (port / "gids/1").read_text().replace(":", "").strip().endswith(address))
    finally:
        simulator.delete_soft_roce()
    assert not port.exists()
