"""Adds the rest of a node to a made-up tree: PCIe, sensors, modules and installed software."""

import struct
from pathlib import Path

from support.sysfs import link, write

KERNEL = "5.14.0-427.13.1.el9_4.x86_64"
GIB = 1 << 30
CORRECTABLE = "RxErr BadTLP BadDLLP Rollover Timeout NonFatalErr CorrIntErr HeaderOF".split()
UNCORRECTABLE = """
    Undefined DLP SDES TLP FCP CmpltTO CmpltAbrt UnxCmplt RxOF MalfTLP ECRC UnsupReq ACSViol UncorrIntErr BlockedTLP
    AtomicOpBlocked TLPBlockedErr PoisonTLPBlocked""".split()
MODULES = "ib_core ib_cm ib_umad ib_uverbs iw_cm rdma_cm rdma_ucm ib_ipoib mlx5_core mlx5_ib".split()


def pcie_link(speed=32, lanes=16, max_speed=None, max_lanes=None):
    """The link files of a PCI function. Speeds are in GT/s, and unless told otherwise it trained to its best."""
    return {
        "current_link_speed": f"{speed:.1f} GT/s PCIe",
        "current_link_width": lanes,
        "max_link_speed": f"{max_speed or speed:.1f} GT/s PCIe",
        "max_link_width": max_lanes or lanes,
    }


def pcie_errors(correctable=0, nonfatal=0, fatal=0):
    """The AER files of a PCI function."""
    def table(kinds, seen, total, count):
        return "\n".join([*(f"{kind} {count * (kind == seen)}" for kind in kinds), f"TOTAL_ERR_{total} {count}"])

    return {
        "aer_dev_correctable": table(CORRECTABLE, "BadTLP", "COR", correctable),
        "aer_dev_nonfatal": table(UNCORRECTABLE, "CmpltTO", "NONFATAL", nonfatal),
        "aer_dev_fatal": table(UNCORRECTABLE, "MalfTLP", "FATAL", fatal),
    }


def pci_identity(vendor=0x15b3, device=0x1021, kind=0x020700):
    """By default a ConnectX-7 in InfiniBand mode."""
    return {"vendor": f"{vendor:#06x}", "device": f"{device:#06x}", "class": f"{kind:#08x}"}


def sensors(chip="hwmon2", critical=105, **celsius):
    """The hwmon folder of a PCI function, with a sensor for each label."""
    files = {"name": "mlx5"}
    for number, (label, value) in enumerate(celsius.items(), 1):
        numbers = {"input": value, "highest": value + 4, "crit": critical}
        files.update({f"temp{number}_{name}": round(degrees * 1000) for name, degrees in numbers.items()})
        files[f"temp{number}_label"] = label
    return {"hwmon": {chip: files}}


def add_pci_function(node, path, driver=None, **files):
    """Adds a function with no RDMA device, at a path such as pci0000:80/0000:80:01.0/0000:81:00.0."""
    function = node.sys / "devices" / path
    write(function, files)
    link(node.sys / "bus/pci/devices" / function.name, function)
    if driver:
        link(function / "driver", node.sys / "bus/pci/drivers" / driver)
    return function


def add_device_nodes(node, device, kinds=("uverbs", "umad")):
    for kind in kinds:
        folder = {"uverbs": "infiniband_verbs", "umad": "infiniband_mad"}[kind]
        name = f"{kind}{len(list((node.sys / 'class' / folder).glob(kind + '*')))}"
        write(device.path.parents[1] / folder / name, {"ibdev": device.name})
        link(node.sys / "class" / folder / name, device.path.parents[1] / folder / name)


def load_modules(node, names=MODULES, taint="", **versions):
    for name in names:
        write(node.sys / "module" / name, {"initstate": "live", "taint": taint, "version": versions.get(name)})


def load_ofed(node, version="24.10-1.1.4"):
    load_modules(node, [*MODULES, "mlx_compat"], "OE", mlx5_core=version)


def install_ofed(node, name="MLNX_OFED_LINUX-24.10-1.1.4.0", kernel=KERNEL):
    """Installs OFED's tools, and its modules for that kernel."""
    compat = "extra/mlnx-ofa_kernel/compat/mlx_compat.ko"
    core = "extra/mlnx-ofa_kernel/drivers/infiniband/core/ib_core.ko"
    node.write({
        "usr/bin/ofed_info": f'#!/bin/bash\nif [ "X$1" == "X-s" ]; then echo {name}:; exit 0; fi\n'
                             f"cat << EOF\n{name}:\n\nrdma-core:\nEOF",
        f"lib/modules/{kernel}/modules.dep": f"{compat}:\n{core}: {compat}",
    })


def install_rdma_core(node, version="48.0", folder="usr/lib64"):
    library = Path(node.root, folder, "libibverbs.so.1")
    write(library.parent, {f"libibverbs.so.1.14.{version}": b""})
    library.unlink(missing_ok=True)
    library.symlink_to(f"libibverbs.so.1.14.{version}")


def set_memory(node, size, page_size=None):
    lines = {"MemTotal": size, "MemFree": size // 2, "MemAvailable": size * 3 // 4}
    node.write({"proc/meminfo": "\n".join(f"{name + ':':16}{value // 1024:8} kB" for name, value in lines.items())})
    if page_size:
        clock_ticks, page, end = 17, 6, 0
        node.write({"proc/self/auxv": struct.pack("6Q", clock_ticks, 100, page, page_size, end, 0)})


def add_healthy_adapter(node, name="mlx5_0", celsius=52, **options):
    """Node.add(), and all else that a ConnectX-7 in a PCIe 5 x16 slot shows."""
    device = node.add(name, **{"fw_pages": 18342, "reg_pages": 524288, **options})
    awake = {"power/runtime_status": "active"}
    write(device.pci, {**pci_identity(), **pcie_link(), **pcie_errors(), **awake,
                       **sensors(asic=celsius, Module0=celsius - 9)})
    add_pci_function(node, device.pci.parent.relative_to(node.sys / "devices"), "pcieport",
                     **pci_identity(0x8086, 0x352a, 0x060400), **pcie_link(), **awake)
    add_device_nodes(node, device)
    return device


def make_healthy_node(node, ofed=False, memory=512 * GIB):
    """All that a node shows besides its adapters, with the inbox drivers or with OFED."""
    node.write({
        "proc/sys/kernel/osrelease": KERNEL,
        f"lib/modules/{KERNEL}/modules.dep": "kernel/drivers/infiniband/core/ib_core.ko.xz:",
    })
    set_memory(node, memory)
    install_rdma_core(node)
    if ofed:
        install_ofed(node)
        load_ofed(node)
    else:
        load_modules(node)
    return node
