"""Adds GPUs, PCIe switches and address tables to a made-up tree."""

import ipaddress
import struct

from support.node_files import add_pci_function, pci_identity
from support.sysfs import infiniband_port, link, write

H100 = pci_identity(0x10de, 0x2330, 0x030200)
EMPTY_GID = "0000:" * 7 + "0000"
VALIDATION, REQUEST_REDIRECT, COMPLETION_REDIRECT = 0x01, 0x04, 0x08


def add_chain(node, addresses, numa_node=0, **files):
    """A function below its bridges, all given as "root-port upstream downstream ... function" without a domain."""
    path = "pci0000:" + addresses[:2]
    for address in addresses.split():
        path += f"/0000:{address}"
        if not (node.sys / "devices" / path).exists():
            add_pci_function(node, path, numa_node=numa_node, **pci_identity(0x8086, 0x352a, 0x060400))
    write(node.sys / "devices" / path, files)
    return node.sys / "devices" / path


def add_gpu(node, addresses, numa_node=0, identity=H100):
    return add_chain(node, addresses, numa_node, **identity)


def add_adapter_at(node, name, addresses, numa_node=0, port=None):
    function = add_chain(node, addresses, numa_node, **pci_identity())
    path = function / "infiniband" / name
    write(path, {"node_type": "1: CA", "ports": {"1": port or infiniband_port()}})
    link(path / "device", function)
    link(node.devices / name, path)
    return function


def config_space(acs_control):
    """A bridge's, in which ACS follows advanced error reporting."""
    space = bytearray(4096)
    struct.pack_into("<I", space, 0x100, 0x0001 | 1 << 16 | 0x148 << 20)
    struct.pack_into("<IHH", space, 0x148, 0x000d | 1 << 16, 0x005f, acs_control)
    return bytes(space)


def gid_table(netdev, *addresses, size=32):
    """A RoCE port's: the link-local address and then each given one, in both versions. None leaves two entries free."""
    files = {f"gids/{index}": EMPTY_GID for index in range(size)}
    for place, address in enumerate(["fe80::a288:c2ff:fe5b:3ec", *addresses]):
        for index, kind in enumerate(["IB/RoCE v1", "RoCE v2"] if address else [], 2 * place):
            gid = ipaddress.IPv6Address(address if ":" in address else f"::ffff:{address}")
            files.update({f"gids/{index}": ":".join(f"{word:04x}" for word in struct.unpack(">8H", gid.packed)),
                          f"gid_attrs/types/{index}": kind, f"gid_attrs/ndevs/{index}": netdev})
    return files


def pkey_table(*keys, size=16):
    return {"pkeys": {str(index): f"{key:#06x}" for index, key in enumerate([*keys, *[0] * (size - len(keys))])}}
