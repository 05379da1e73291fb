"""Checks what the real driver makes of the simulated firmware's counters and faults."""

import errno
import json
import re
import subprocess
import time

import pytest

import simfw
from simfw import Module, Speed, State, Width, run
from support.exporter import wait_for

ACCESS_REGISTER, PPCNT = 0x805, 0x5008


@pytest.fixture
def hca():
    with simfw.loaded() as [device]:
        run("dmesg", "--clear")
        yield device


@pytest.fixture
def roce():
    with simfw.loaded(ethernet=1) as [device]:
        run("ip", "link", "set", device.netdev, "up")
        yield device


def colon_lines(*command):
    return dict(re.findall(r"^\s*(.*?)\s*: (.*)$", run(*command), re.MULTILINE))


def reporters(device):
    rows = json.loads(run("devlink", "-j", "health"))["health"][f"pci/{device.address}"]
    return {row["reporter"]: (row["state"], row["error"], row["recover"]) for row in rows}


def await_log(text):
    wait_for(lambda: text in run("dmesg"))


def test_identity(hca):
    hca.plug(board_id="MT_0000001121", firmware="28.41.1000", stored_firmware=2000, description="node7", fw_pages=9)
    assert [hca.attribute(name) for name in ("board_id", "fw_ver", "node_desc", "fw_pages")] == [
        "MT_0000001121", "28.41.1000", "node7", "9"]
    [info] = json.loads(run("devlink", "-j", "dev", "info"))["info"].values()
    assert [info["versions"][kind]["fw.version"] for kind in ("running", "stored")] == ["28.41.1000", "28.41.2000"]


def test_programs_can_open_the_device(hca):
    shown = run("ibv_devinfo")
    assert re.findall(r"(?:fw_ver|active_mtu|port_lid):\s+(\S+)", shown) == ["28.39.1002", "4096", "10"]
    assert "type GSI state RTS" in run("rdma", "resource", "show", "qp")


def test_every_hardware_counter_has_a_control(hca):
    def shown():
        [row] = json.loads(run("rdma", "-j", "statistic", "show", "link", f"{hca.name}/1"))
        return {name: value for name, value in row.items() if name not in ("ifindex", "ifname", "port")}

    values = {name: 100 + place for place, name in enumerate(shown())}
    assert len(values) >= 25
    hca.set(**values | {"out_of_buffer": 2**32 + 3, "np_cnp_sent": 2**40})
    assert shown() == values | {"out_of_buffer": 3, "np_cnp_sent": 2**40}


def test_ethernet_statistics(roce):
    roce.set(pfc=0xff)
    same = [name for name in colon_lines("ethtool", "-S", roce.netdev) if (roce.folder / name).exists()]
    assert len(same) >= 80
    names = {name: name for name in same} | {
        "link_downed": "link_down_events_phy", "symbol_error": "rx_pcs_symbol_err_phy",
        "raw_errors_lane2": "rx_err_lane_2_phy", "out_of_buffer": "rx_out_of_buffer",
        "port_rcv_packets": "rx_vport_rdma_unicast_packets"}
    values = {control: 1000 + place for place, control in enumerate(names)}
    roce.set(**values)
    shown = colon_lines("ethtool", "-S", roce.netdev)
    assert {control: int(shown[name]) for control, name in names.items()} == values


def test_ethernet_link(roce):
    assert colon_lines("ethtool", roce.netdev)["Speed"] == "400000Mb/s"
    assert "Active FEC encoding: RS" in run("ethtool", "--show-fec", roce.netdev)
    roce.set(state=State.DOWN, status_opcode=1024)
    wait_for(lambda: colon_lines("ethtool", roce.netdev)["Link detected"] == "no (No cable)")
    assert roce.attribute("ports/1/state") == "1: DOWN"
    roce.set(speed=Speed.EDR, width=Width.X4, active_fec=0, state=State.ACTIVE)
    wait_for(lambda: roce.attribute("ports/1/state") == "4: ACTIVE")
    assert roce.attribute("ports/1/rate") == "100 Gb/sec (4X EDR)"
    assert "Active FEC encoding: Off" in run("ethtool", "--show-fec", roce.netdev)


def test_flow_control_and_trust_keep_what_is_set(roce):
    assert "3:on 4:off" in run("dcb", "pfc", "show", "dev", roce.netdev)
    run("dcb", "pfc", "set", "dev", roce.netdev, "prio-pfc", "all:off", "5:on")
    run("dcb", "app", "add", "dev", roce.netdev, "dscp-prio", "26:5")
    assert (roce.get("pfc"), roce.get("trust")) == (1 << 5, 2)
    roce.set(pfc=0, pause=1)
    assert re.search(r"RX:\s+on", run("ethtool", "-a", roce.netdev))
    run("ethtool", "-A", roce.netdev, "rx", "off", "tx", "off")
    assert roce.get("pause") == 0


@pytest.mark.parametrize("kind, receive", [
    (Module.SFF_8636, "Rcvr signal avg optical power(Channel 3)"),
    (Module.CMIS, "Rcvr signal avg optical power (Channel 3)"),
])
def test_module_eeprom(roce, kind, receive):
    roce.set(module=kind, module_serial="SN 42", module_temperature=-5500, rx_power_lane2=100, bias_lane0=6500)
    shown = colon_lines("ethtool", "-m", roce.netdev)
    expected = {
        "Vendor name": "LAB OPTICS", "Vendor PN": "LAB-400G-SR4", "Vendor SN": "SN 42", receive: "0.1000 mW",
        "Module temperature": "-5.50 degrees C", "Module voltage": "3.3000 V",
        "Laser tx bias current (Channel 1)": "6.500 mA", "Transmit avg optical power (Channel 4)": "1.2500 mW",
        "Laser rx power low warning threshold": "0.2000 mW", "Laser output power low alarm threshold": "0.1600 mW",
        "Laser bias current high alarm threshold": "14.000 mA", "Module voltage low alarm threshold": "2.9700 V",
        "Module temperature high warning threshold": "70.00 degrees C",
    }
    assert {name: shown[name].split(" / ")[0] for name in expected} == expected


def test_copper_cable_then_none(roce):
    roce.set(module=Module.COPPER, module_length=3)
    assert colon_lines("ethtool", "-m", roce.netdev)["Length (Copper or Active cable)"] == "3m"
    roce.set(module=Module.NONE)
    assert b"Identifier" not in subprocess.run(["ethtool", "-m", roce.netdev], capture_output=True).stdout
    wait_for(lambda: colon_lines("ethtool", "-S", roce.netdev)["module_unplug"] == "1")


@pytest.mark.skipif(simfw.KERNEL < (6, 6), reason="the driver has no sensors yet")
def test_temperatures(hca):
    [folder] = hca.pci.glob("hwmon/*")
    hca.set(temperature=71000, module_temperature=52000, commands=0)
    names = "temp1_label", "temp1_input", "temp1_crit", "temp2_input", "temp2_crit"
    assert [(folder / name).read_text().strip() for name in names] == ["asic", "71000", "105000", "52000", "70000"]
    assert hca.get("commands") == 4


def test_events_reach_the_kernel_log(hca):
    hca.set(module_error=1, slot_watts=27, slot_power=2, event=23)
    for text in "Power budget exceeded", "insufficient power on the PCIe slot (27W)", "High temperature on sensors":
        await_log(text)


def test_syndrome_crash_and_missed_heartbeats(hca):
    silent = simfw.Device(1).plug(heartbeat=0)
    hca.set(syndrome=8)
    wait_for(lambda: reporters(hca)["fw"] == ("error", 1, 0))
    hca.set(symbol_error=6, crash=1)
    wait_for(lambda: reporters(hca)["fw_fatal"] == ("healthy", 1, 1))
    await_log("unrecoverable hardware error")
    assert simfw.fields("perfquery", "-C", hca.name)["SymbolErrorCounter"] == "6"
    wait_for(lambda: reporters(silent)["fw"] == ("error", 1, 0))


def test_refusals(hca):
    hca.set(refused_register=PPCNT)
    before = hca.seen()
    with pytest.raises(OSError):
        hca.attribute("ports/1/counters/symbol_error")
    assert hca.seen() - before == {(ACCESS_REGISTER, PPCNT): 1}
    assert hca.attribute("ports/1/lid") == "0xa"
    hca.set(fail=1)
    with pytest.raises(OSError):
        hca.attribute("ports/1/lid")


def test_stalled_firmware_holds_its_readers_alone(hca):
    second = simfw.Device(1).plug()
    second.set(stall=1)
    with subprocess.Popen(["cat", second.sysfs / "ports/1/lid"], stdout=subprocess.PIPE, text=True) as reader:
        try:
            with open(f"/proc/{reader.pid}/stack") as stack:
                wait_for(lambda: stack.seek(0) == 0 and "cmd_exec" in stack.read())
            assert hca.attribute("ports/1/lid") == "0xa"
            assert reader.poll() is None
        finally:
            second.set(stall=0)
        assert reader.stdout.read() == "0xb\n"


def test_slow_firmware(hca):
    hca.set(command_us=40_000, commands=0)
    start = time.monotonic()
    hca.attribute("ports/1/lid")
    assert time.monotonic() - start >= 0.04 * hca.get("commands") >= 0.2


def test_command_times_out(hca):
    hca.plug(command_timeout_ms=1500)
    hca.set(stall=1)
    with pytest.raises(OSError) as error:
        hca.attribute("ports/1/lid")
    assert error.value.errno == errno.ETIMEDOUT
    await_log("Will cause a leak of a command resource")


def test_ipoib_interface_has_the_physical_counters(hca):
    run("modprobe", "ib_ipoib")
    try:
        hca.set(raw_errors_lane1=5, raw_errors_lane3=7)
        shown = colon_lines("ethtool", "-S", hca.netdev)
        assert (shown["rx_err_lane_3_phy"], shown["rx_corrected_bits_phy"]) == ("7", "12")
    finally:
        run("rmmod", "ib_ipoib")
