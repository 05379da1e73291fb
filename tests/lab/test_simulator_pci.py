"""Checks the simulated cards as PCI devices: links, errors, hot-plug, and functions of every kind."""

import errno
import json
import re
import socket
from pathlib import Path

import pytest

import simfw
from simfw import State, run
from support.exporter import wait_for

INIT_HCA = 0x102


@pytest.fixture(autouse=True)
def driver():
    with simfw.loaded(0):
        yield


def read(folder, *names):
    return [(folder / name).read_text().strip() for name in names]


def links():
    return {f"{row['ifname']}/{row['port']}": row for row in json.loads(run("rdma", "-j", "link"))}


def count_errors(folder, kind):
    return int((folder / f"aer_dev_{kind}").read_text().split()[-1])


def test_links_and_a_gpu_behind_a_switch():
    card = simfw.Device().plug(pcie_switch=1, uplink_max_speed=4, uplink_speed=4, acs=0x1d, vpd="MLX:SMDL=SW_MNG")
    card.set(pcie_speed=3, pcie_width=4, uplink_width=8)
    port, upstream, root = card.pci.resolve().parents[:3]
    names = "current_link_speed", "current_link_width", "max_link_speed", "max_link_width"
    assert read(card.pci, *names) == read(port, *names) == ["8.0 GT/s PCIe", "4", "32.0 GT/s PCIe", "16"]
    assert read(upstream, *names) == ["16.0 GT/s PCIe", "8", "16.0 GT/s PCIe", "16"]
    assert read(root, *names) == ["16.0 GT/s PCIe", "8", "32.0 GT/s PCIe", "16"]
    [gpu] = (path for path in upstream.glob("0001:*/0001:??:??.?") if path.name != card.address)
    assert read(gpu, "vendor", "class") == ["0x10de", "0x030200"]
    assert "ACSCtl:\tSrcValid+ TransBlk- ReqRedir+ CmpltRedir+" in run("lspci", "-vv", "-s", port.name)
    assert re.search(r"Vendor specific: MLX:SMDL=SW_MNG\n.*checksum good", run("lspci", "-vv", "-s", card.address))


def test_correctable_errors():
    card = simfw.Device().plug()
    card.inject_pcie_error(correctable=1)
    wait_for(lambda: count_errors(card.pci, "correctable") == 1)
    card.set(port_aer_correctable=1 << 6)
    wait_for(lambda: count_errors(card.pci.resolve().parent, "correctable") == 1)


@pytest.mark.parametrize("kind, bit", [("nonfatal", 14), ("fatal", 18)])
def test_driver_recovers_from_an_uncorrectable_error(kind, bit):
    card = simfw.Device().plug(symbol_error=4)
    run("dmesg", "--clear")
    card.inject_pcie_error(uncorrectable=1 << bit)
    wait_for(lambda: "device recovery successful" in run("dmesg"))
    assert read(card.pci.resolve().parent, f"aer_rootport_total_err_{kind}") == ["1"]
    assert simfw.fields("perfquery")["SymbolErrorCounter"] == "4"


def test_unplugging_ends_open_files_and_spares_other_cards():
    first, second = simfw.load(2)
    bridge = second.pci.resolve().parent
    with open(second.sysfs / "ports/1/state") as state:
        second.set(symbol_error=3, stall=1)
        second.unplug()
        with pytest.raises(OSError) as error:
            state.read()
    assert error.value.errno == errno.ENODEV
    assert bridge.exists() and not second.pci.exists()
    assert run("ibstat", "-l").split() == [first.name]
    second.replug()
    assert second.attribute("ports/1/counters/symbol_error") == "3"
    first.unbind()
    assert first.pci.exists() and run("ibstat", "-l").split() == [second.name]
    first.bind()
    assert first.attribute("ports/1/state") == "4: ACTIVE"


def test_card_that_the_driver_gives_up_on():
    card = simfw.Device().plug(refused_command=INIT_HCA, device_id=0x101b)
    assert read(card.pci, "device", "class") == ["0x101b", "0x020700"]
    assert not links() and not (card.pci / "driver").exists()


def test_card_that_falls_off_the_bus():
    card = simfw.Device().plug()
    card.set(unreachable=1)
    assert (card.pci / "config").read_bytes()[:4] == b"\xff" * 4
    wait_for(lambda: not card.sysfs.exists())
    card.set(unreachable=0)
    wait_for(lambda: "ACTIVE" in run("rdma", "link"))


def test_64_functions_on_two_port_cards():
    devices = simfw.load(32, ports=2)
    devices[63].set(state=State.DOWN)
    assert {name: (row["lid"], row["state"]) for name, row in links().items()} == {
        f"mlx5_{n}/1": (10 + n, "DOWN" if n == 63 else "ACTIVE") for n in range(64)}
    assert [device.address for device in devices[62:]] == ["0002:f1:00.0", "0002:f1:00.1"]
    assert len({device.attribute("node_guid") for device in devices}) == 64
    assert len({device.attribute("sys_image_guid") for device in devices}) == 32


def test_virtual_functions():
    card = simfw.Device().plug(vfs=2)
    first, second = card.enable_vfs(2)
    assert (second.pci / "physfn").resolve().name == card.address
    second.set(port_rcv_data=9)
    assert [each.attribute("ports/1/counters/port_rcv_data") for each in (card, first, second)] == ["0", "0", "9"]
    with pytest.raises(RuntimeError):
        run("smpquery", "-C", first.name, "-D", "ni", "0")
    card.set(state=State.DOWN)
    assert [row["state"] for row in links().values()] == ["DOWN"] * 3


def test_bond_of_two_ports_is_one_device():
    first, second = simfw.load(ports=2, ethernet=1)
    run("modprobe", "bonding", "max_bonds=0")
    run("ip", "link", "add", "lag0", "up", "type", "bond", "mode", "active-backup", "miimon", "100")
    try:
        for port in first, second:
            run("ip", "link", "set", port.netdev, "master", "lag0")
        wait_for(lambda: list(links()) == ["mlx5_bond_0/1"])
        first.set(state=State.DOWN)
        wait_for(lambda: read(Path("/sys/class/net/lag0"), "bonding/active_slave") == [second.netdev])
        wait_for(lambda: links()["mlx5_bond_0/1"]["state"] == "ACTIVE")
    finally:
        run("ip", "link", "delete", "lag0")


def test_switchdev_gives_a_port_for_each_representor():
    card = simfw.Device().plug(ethernet=1, vfs=2)
    run("devlink", "dev", "eswitch", "set", f"pci/{card.address}", "mode", "switchdev")
    _, second = card.enable_vfs(2)
    interfaces = {row["port"]: row.get("netdev") for row in links().values() if row["ifname"] == card.name}
    assert {port: name and read(Path("/sys/class/net", name), "phys_port_name")[0]
            for port, name in interfaces.items()} == {1: None, 2: "pf0vf0", 3: "pf0vf1", 4: "p0"}
    run("ip", "link", "set", card.netdev, "up")
    wait_for(lambda: card.attribute("ports/4/state") == "4: ACTIVE")
    card.set(out_of_buffer=5)
    second.set(out_of_buffer=7)
    wait_for(lambda: card.attribute("hw_counters/out_of_buffer") == "5")
    wait_for(lambda: second.attribute("ports/1/hw_counters/out_of_buffer") == "7")


def test_driver_reloads_and_the_module_unloads():
    card = simfw.Device().plug()
    run("rmmod", "mlx5_ib", "mlx5_core")
    run("modprobe", "mlx5_ib")
    assert simfw.fields("perfquery")["PortSelect"] == "1"
    address = card.pci
    run("rmmod", "simfw")
    assert not address.exists() and not links()


def test_soft_roce():
    simfw.create_soft_roce()
    try:
        port = simfw.DEVICES / "rxe0/ports/1"
        assert (port / "state").read_text() == "4: ACTIVE\n"
        address = socket.inet_aton("127.9.0.1").hex()
        wait_for(lambda: (port / "gids/1").read_text().replace(":", "").strip().endswith(address))
    finally:
        simfw.delete_soft_roce()
    assert not port.exists()
