"""Drives the simulated cards and Soft-RoCE from tests inside the lab. docs/simulator.md lists the controls."""

import collections
import contextlib
import ctypes
import enum
import os
import re
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

CONTROLS = Path("/sys/kernel/debug/simfw")
DRIVER = Path("/sys/bus/pci/drivers/mlx5_core")
FUNCTIONS = Path("/sys/bus/pci/devices")
DEVICES = Path("/sys/class/infiniband")
CLEAR_LOG = 5
KERNEL = tuple(int(part) for part in re.findall(r"\d+", os.uname().release)[:2])


class Speed(enum.IntFlag):
    SDR = 1
    DDR = 2
    QDR = 4
    FDR10 = 8
    FDR = 16
    EDR = 32
    HDR = 64
    NDR = 128
    XDR = 256


class Width(enum.IntFlag):
    X1 = 1
    X4 = 2
    X8 = 4
    X12 = 8
    X2 = 16


class State(enum.IntEnum):
    DOWN = 1
    INIT = 2
    ARMED = 3
    ACTIVE = 4


class Module(enum.IntEnum):
    NONE = 0
    SFF_8636 = 1
    CMIS = 2
    COPPER = 3


Value = int | str | bytes


def run(*command: str) -> str:
    """Returns what a command prints; if it fails, the error holds its message."""
    result = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=120)
    if result.returncode:
        raise RuntimeError(f"{' '.join(command)}: status {result.returncode}: {result.stderr}{result.stdout}")
    return result.stdout


def fields(*command: str) -> dict[str, str]:
    """The "Name:....value" lines that perfquery and smpquery print."""
    return dict(re.findall(r"^(\w+):\.*(.*)$", run(*command), re.MULTILINE))


def modprobe(module: str) -> None:
    # Starting a process is slow on an emulated CPU.
    if not Path("/sys/module", module).exists():
        run("modprobe", module)


def load_rdma_driver(module: str) -> None:
    """With ib_uverbs, which newer kernels leave to udev."""
    modprobe(module)
    modprobe("ib_uverbs")


def _write(path: Path, value: Value) -> None:
    if isinstance(value, int):
        value = str(int(value))
    if isinstance(value, str):
        value = value.encode()
    if not path.exists():
        raise FileNotFoundError(f"no such control: {path}")
    path.write_bytes(value + b"\n")


class Controls:
    """One folder of controls."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def get(self, control: str) -> int:
        return int(self.text(control))

    def text(self, control: str) -> str:
        return (self.folder / control).read_text(errors="replace")

    def set(self, **controls: Value) -> None:
        """Writes the controls in the order given."""
        for control, value in controls.items():
            _write(self.folder / control, value)

    def add(self, **controls: int) -> None:
        for control, amount in controls.items():
            _write(self.folder / control, self.get(control) + amount)


class Device(Controls):
    """A PCI function with one port: physical function INDEX, or one of its virtual functions."""

    def __init__(self, index: int = 0, vf: int | None = None) -> None:
        self.index = index
        self.vf = vf
        self._name = f"mlx5_{index}"
        super().__init__(CONTROLS / str(index) if vf is None else CONTROLS / str(index) / f"vf{vf}")

    @property
    def address(self) -> str:
        return self.text("address").strip()

    @property
    def pci(self) -> Path:
        return FUNCTIONS / self.address

    @property
    def name(self) -> str:
        """The RDMA device's name, or the last that it had. The driver gives out the lowest free number."""
        with contextlib.suppress(OSError, ValueError):
            self._name = min(os.listdir(self.pci / "infiniband"))
        return self._name

    @property
    def sysfs(self) -> Path:
        return DEVICES / self.name

    @property
    def netdev(self) -> str:
        """The Ethernet interface, or with ib_ipoib loaded the IPoIB one."""
        return min((self.pci / "net").iterdir(), key=lambda path: int((path / "ifindex").read_text())).name

    def attribute(self, path: str) -> str:
        """What a file in the RDMA device's sysfs folder holds."""
        return (self.sysfs / path).read_text().strip()

    def seen(self) -> collections.Counter[tuple[int, int]]:
        """Firmware commands so far, by opcode and register."""
        rows = (line.split() for line in self.text("seen").splitlines())
        return collections.Counter({(int(code, 16), int(reg, 16)): int(count) for code, reg, count in rows})

    def flap(self, down_for: float = 0, **controls: Value) -> None:
        """Takes the link down, sets the controls that it should retrain with, and brings it up."""
        self.set(state=State.DOWN, **controls)
        time.sleep(down_for)
        self.set(state=State.INIT)
        self.set(state=State.ACTIVE)

    def plug(self, ports: int = 1, vfs: int = 0, **controls: Value) -> "Device":
        """Plugs in a new card, with these controls set before the driver sees it. Its second port is INDEX + 1."""
        if self.folder.exists():
            _write(CONTROLS / "remove", self.index)
        _write(CONTROLS / "add", f"{self.index} {ports} {vfs}")
        for port in range(ports):
            Device(self.index + port).set(**controls)
        self.replug()
        return self

    def unplug(self) -> None:
        """Takes the card off the bus. Its controls stay, and so do the bridges above it."""
        self._name = self.name
        _write(CONTROLS / "unplug", self.index)

    def replug(self) -> None:
        """Puts the same card back, with its controls as they are."""
        _write(CONTROLS / "plug", self.index)

    def unbind(self) -> None:
        """Leaves the PCI function without a driver, and so without an RDMA device."""
        self._name = self.name
        _write(DRIVER / "unbind", self.address)

    def bind(self) -> None:
        _write(DRIVER / "bind", self.address)

    def enable_vfs(self, count: int) -> list["Device"]:
        """The card must have been plugged in with at least as many `vfs`."""
        _write(self.pci / "sriov_numvfs", count)
        return [Device(self.index, vf) for vf in range(count)]

    def inject_pcie_error(self, correctable: int = 0, uncorrectable: int = 0) -> None:
        """Raises the errors with these AER status bits, which the kernel counts soon after."""
        if correctable:
            self.set(aer_correctable=correctable)
        if uncorrectable:
            self.set(aer_uncorrectable=uncorrectable)


def load(devices: int = 1, umad: bool = True, ports: int = 1, **controls: Value) -> list[Device]:
    """Plugs in cards as Device.plug does, and returns a Device for each port. Loads the drivers if need be."""
    if not CONTROLS.exists():
        # Removing a card takes five times as long without this.
        _write(Path("/sys/kernel/rcu_expedited"), 1)
        run("insmod", os.environ["SIMFW"])
    load_rdma_driver("mlx5_ib")
    if umad:
        modprobe("ib_umad")
    for index in range(0, devices * ports, ports):
        Device(index).plug(ports, **controls)
    return [Device(index) for index in range(devices * ports)]


def unload() -> None:
    """Removes every card, even with firmware stalled. The modules stay, since loading them is slow."""
    for folder in sorted(CONTROLS.glob("[0-9]*")):
        if folder.exists():
            _write(CONTROLS / "remove", folder.name)
    # The next card has the same address, and must not be blamed for what the driver said of this one.
    ctypes.CDLL(None).klogctl(CLEAR_LOG, None, 0)


@contextlib.contextmanager
def loaded(devices: int = 1, umad: bool = True, ports: int = 1, **controls: Value) -> Iterator[list[Device]]:
    try:
        yield load(devices, umad, ports, **controls)
    finally:
        unload()


def create_soft_roce(name: str = "rxe0", netdev: str = "dummy0", address: str = "127.9.0.1/24") -> None:
    """Creates a dummy interface and a Soft-RoCE device on it, whose GID 1 is the address."""
    load_rdma_driver("rdma_rxe")
    run("ip", "link", "add", netdev, "up", "type", "dummy")
    run("ip", "address", "add", address, "dev", netdev)
    run("rdma", "link", "add", name, "type", "rxe", "netdev", netdev)


def delete_soft_roce(name: str = "rxe0", netdev: str = "dummy0") -> None:
    run("rdma", "link", "delete", name)
    run("ip", "link", "delete", netdev)


def mount_ext4(folder: Path) -> Path:
    """A small file system that can be frozen. The caller unmounts it."""
    image, place = folder / "image", folder / "state"
    place.mkdir()
    run("modprobe", "-a", "loop", "ext4", *["crc32c_generic"] * (KERNEL < (6, 14)))
    run("mkfs.ext4", "-q", str(image), "8M")
    run("mount", "-o", "loop", str(image), str(place))
    return place
