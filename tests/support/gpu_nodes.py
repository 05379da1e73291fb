"""Made-up GPU and cloud nodes: rails of like adapters, and what else such nodes have."""

import shutil

from support.net_files import add_interface, roce_port
from support.node_files import add_pci_function, pci_identity
from support.sysfs import infiniband_port, link, write

POLLING = {"state": "1: DOWN", "phys_state": "2: Polling", "rate": "10 Gb/sec (4X SDR)"}
NEVER_UP = {**POLLING, "lid": "0xffff", "sm_lid": "0x0"}
NO_CARRIER = {"state": "1: DOWN", "phys_state": "3: Disabled"}
ETHERNET_CLASS = 0x020000


def add_rail(node, name, port=None, ids=None, **files):
    """A ConnectX-7 with one active NDR port."""
    device = node.add(name, {1: infiniband_port(**{"counters": None, "hw_counters": None, **(port or {})})}, **files)
    write(device.pci, ids or pci_identity())
    return device


def add_rails(node, count=4, first=0, **options):
    return [add_rail(node, f"mlx5_{number}", **options) for number in range(first, first + count)]


def add_roce_rail(node, name, port=None, ids=None, **files):
    """Returns the device, with its interface as .interface."""
    netdev = name.replace("_", "") + "e"
    device = node.add(name, {1: roce_port(netdev, **(port or {}))}, **files)
    write(device.pci, ids or pci_identity(kind=ETHERNET_CLASS))
    device.interface = add_interface(node, netdev, device.pci)
    return device


def add_management_functions(node, first=8, board_id="MT_0000001121", **port):
    return add_rails(node, 4, first, port={"rate": "100 Gb/sec (2X HDR)", **port}, board_id=board_id)


def add_bare_function(node, driver=None, **ids):
    return add_pci_function(node, "pci0000:80/0000:80:00.0", driver, **pci_identity(**ids))


def add_frontend(node, name="mlx5_an0", master_driver="hv_netvsc"):
    """A virtual function in a guest, enslaved to a synthetic interface."""
    device = add_roce_rail(node, name, ids=pci_identity(device=0x101a, kind=ETHERNET_CLASS), board_id="MSF0000000041")
    parent = node.sys / "devices/vmbus/nic0"
    link(parent / "driver", node.sys / "bus/vmbus/drivers" / master_driver)
    link(device.interface.path / "master", add_interface(node, "eth0", parent).path)
    return device


class Absence:
    """Takes paths out of the tree, each at a stroke, until end() puts them back."""

    def __init__(self, node, *paths):
        self.moves = [(path, node.root / ".scratch" / f"{id(self)}-{place}") for place, path in enumerate(paths)]
        for path, hidden in self.moves:
            path.rename(hidden)

    def end(self):
        for path, hidden in reversed(self.moves):
            hidden.rename(path)


def give_device_to_pod(node, device):
    """As `rdma dev set NAME netns` does. It needs a uverbs node, which stays."""
    return Absence(node, device.path, node.devices / device.name)


def give_interface_to_pod(node, device):
    return Absence(node, device.interface.path, node.sys / "class/net" / device.interface.name)


def lose_device(node, device):
    """The driver lets go of the device, and keeps the function."""
    for uverbs in (node.sys / "class/infiniband_verbs").glob("uverbs*"):
        if (uverbs / "ibdev").read_text().strip() == device.name:
            shutil.rmtree(uverbs.resolve())
            uverbs.unlink()
    return Absence(node, device.path.parent, node.devices / device.name)


def unplug(node, device):
    return Absence(node, node.devices / device.name, node.sys / "bus/pci/devices" / device.pci.name, device.pci)
