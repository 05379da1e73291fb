"""Adds network interfaces to a made-up sysfs tree, laid out and formatted as the kernel's are."""

import shutil

from support.sysfs import ethernet_port, link, write

BOND_MODES = {"balance-rr": 0, "active-backup": 1, "balance-xor": 2, "802.3ad": 4}


class Interface:
    def __init__(self, name, path):
        self.name, self.path = name, path

    def write(self, **files):
        write(self.path, files)

    def number(self, file):
        return int((self.path / file).read_text())

    def set_carrier(self, up):
        count = "carrier_up_count" if up else "carrier_down_count"
        self.write(**{count: self.number(count) + 1}, carrier_changes=self.number("carrier_changes") + 1,
                   carrier=int(up), operstate="up" if up else "down")
        if (self.path / "bonding_slave").exists():
            self.write(bonding_slave={"mii_status": "up" if up else "down", "state": "active" if up else "backup"})

    def flap(self):
        self.set_carrier(False)
        self.set_carrier(True)


def add_interface(node, name, pci=None, devtype=None, **changes):
    """A running Ethernet interface of a PCI function, or a virtual one. A change of None leaves that file out."""
    index = 2 + len(list(node.sys.glob("class/net/*")))
    path = (pci or node.sys / "devices/virtual") / "net" / name
    uevent = (f"DEVTYPE={devtype}\n" if devtype else "") + f"INTERFACE={name}\nIFINDEX={index}"
    write(path, {
        "ifindex": index, "type": 1, "dev_port": 0, "dev_id": "0x0", "flags": "0x1003", "mtu": 9000,
        "operstate": "up", "carrier": 1, "carrier_changes": 2, "carrier_up_count": 1, "carrier_down_count": 1,
        "speed": 100000, "duplex": "full", "uevent": uevent, **changes})
    if pci:
        link(path / "device", pci)
    link(node.sys / "class/net" / name, path)
    return Interface(name, path)


def stack(upper, lower):
    link(upper.path / f"lower_{lower.name}", lower.path)
    link(lower.path / f"upper_{upper.name}", upper.path)


def enslave(bond, member, state="active"):
    member.write(bonding_slave={"mii_status": "up", "state": state, "link_failure_count": 0})
    link(member.path / "master", bond.path)
    stack(bond, member)


def release(bond, member):
    for path in bond.path / f"lower_{member.name}", member.path / f"upper_{bond.name}", member.path / "master":
        path.unlink()
    shutil.rmtree(member.path / "bonding_slave")


def add_bond(node, name, members, mode="802.3ad"):
    standby = mode == "active-backup"
    speed = sum(member.number("speed") for member in members[:1 if standby else None])
    bond = add_interface(node, name, devtype="bond", speed=speed, bonding={"mode": f"{mode} {BOND_MODES[mode]}"})
    for place, member in enumerate(members):
        enslave(bond, member, "backup" if standby and place > 0 else "active")
    return bond


def add_vlan(node, parent, number, **changes):
    vlan = add_interface(node, f"{parent.name}.{number}", devtype="vlan", speed=parent.number("speed"), **changes)
    stack(vlan, parent)
    return vlan


def roce_port(netdev, **changes):
    return ethernet_port(gid_attrs={"ndevs": {"0": netdev}, "types": {"0": "IB/RoCE v1"}}, **changes)


def add_sibling_function(node, device, function=1):
    """Another PCI function of the same card, with the same driver and no RDMA device."""
    pci = device.pci.with_name(f"{device.pci.name[:-1]}{function}")
    write(pci, {"numa_node": 0})
    link(pci / "driver", (device.pci / "driver").resolve())
    link(node.sys / "bus/pci/devices" / pci.name, pci)
    return pci


def add_roce(node, name="mlx5_0", netdev="ens1f0np0", **options):
    """A healthy 100 Gb/s RoCE adapter. Returns the device and its interface."""
    device = node.add(name, ports={1: roce_port(netdev)}, **options)
    return device, add_interface(node, netdev, device.pci)


def add_roce_bond(node, name="mlx5_bond_0", bond="bond0", members=("ens2f0np0", "ens2f1np1"), mode="802.3ad",
                  **options):
    """A healthy adapter whose 100 Gb/s ports are bonded in hardware. Returns the device, the bond and its members."""
    device = node.add(name, ports={1: roce_port(bond)}, **options)
    functions = [device.pci] + [add_sibling_function(node, device, number) for number in range(1, len(members))]
    interfaces = [add_interface(node, member, pci) for member, pci in zip(members, functions)]
    return device, add_bond(node, bond, interfaces, mode), interfaces


def add_ipoib(node, device, name="ib0", port=1, **changes):
    """A healthy IPoIB interface on a port of an InfiniBand adapter."""
    files = {"type": 32, "mtu": 2044, "mode": "datagram", "pkey": "0xffff", "speed": 400000, "dev_port": port - 1,
             "dev_id": hex(port - 1)}
    return add_interface(node, name, device.pci, **{**files, **changes})
