"""Drives the simulated adapter and Soft-RoCE from tests inside the lab. docs/lab.md lists the controls."""

import contextlib
import enum
import os
import re
import struct
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

CONTROLS = Path("/sys/kernel/debug/simhca")
PARAMETERS = Path("/sys/module/simhca/parameters")
DEVICES = Path("/sys/class/infiniband")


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


def _write(path: Path, value: int | str | bytes) -> None:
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

    def set(self, **controls: int | str | bytes) -> None:
        """Writes the controls in the order given."""
        for control, value in controls.items():
            _write(self.folder / control, value)

    def add(self, **controls: int) -> None:
        for control, amount in controls.items():
            _write(self.folder / control, self.get(control) + amount)


class Port(Controls):
    def flap(self, down_for: float = 0, **controls: int | str | bytes) -> None:
        """Takes the link down, sets the controls that it should retrain with, and brings it up."""
        self.set(state=State.DOWN, **controls)
        time.sleep(down_for)
        self.set(state=State.INIT)
        self.set(state=State.ACTIVE)


class Device(Port):
    """mlx5_INDEX. Its port controls are those of port 1, and its tallies cover all ports."""

    def __init__(self, index: int = 0) -> None:
        self.index = index
        self.name = f"mlx5_{index}"
        self.sysfs = DEVICES / self.name
        super().__init__(CONTROLS / self.name)
        self.hw_counters = Controls(self.folder / "hw_counters")

    def port(self, number: int) -> Port:
        return Port(self.folder / "ports" / str(number))

    def unplug(self) -> None:
        _write(CONTROLS / "unplug", self.index)

    def plug(self, **parameters: int) -> None:
        """Adds the device with fresh controls. The module parameters given apply to it alone."""
        before = {name: (PARAMETERS / name).read_text().strip() for name in parameters}
        Controls(PARAMETERS).set(**parameters)
        try:
            _write(CONTROLS / "plug", self.index)
        finally:
            Controls(PARAMETERS).set(**before)

    def inject_pcie_error(self, correctable: int = 0, uncorrectable: int = 0) -> None:
        """Raises the errors with these AER status bits, which the kernel counts soon after."""
        modprobe("aer_inject")
        address = (self.sysfs / "device").resolve().name
        domain, bus, slot, function = (int(part, 16) for part in address.replace(".", ":").split(":"))
        record = struct.pack("3B7I", bus, slot, function, uncorrectable, correctable, 0, 0, 0, 0, domain)
        Path("/dev/aer_inject").write_bytes(record)


def load(devices: int = 1, umad: bool = True, **parameters: int) -> list[Device]:
    """Loads the module with these parameters, and ib_umad unless told not to."""
    modprobe("ib_umad" if umad else "ib_core")
    options = [f"{name}={value if isinstance(value, str) else int(value)}" for name, value in parameters.items()]
    run("insmod", os.environ["SIMHCA"], f"devices={devices}", *options)
    return [Device(index) for index in range(devices)]


def unload() -> None:
    """Unloads the module if it is loaded, even with firmware stalled."""
    if not CONTROLS.exists():
        return
    for folder in CONTROLS.glob("mlx5_*"):
        Controls(folder).set(stall=0)
    run("rmmod", "simhca")


@contextlib.contextmanager
def loaded(devices: int = 1, umad: bool = True, **parameters: int) -> Iterator[list[Device]]:
    try:
        yield load(devices, umad, **parameters)
    finally:
        unload()


def create_soft_roce(name: str = "rxe0", netdev: str = "dummy0", address: str = "127.9.0.1/24") -> None:
    """Creates a dummy interface and a Soft-RoCE device on it, whose GID 1 is the address."""
    modprobe("rdma_rxe")
    run("ip", "link", "add", netdev, "up", "type", "dummy")
    run("ip", "address", "add", address, "dev", netdev)
    run("rdma", "link", "add", name, "type", "rxe", "netdev", netdev)


def delete_soft_roce(name: str = "rxe0", netdev: str = "dummy0") -> None:
    run("rdma", "link", "delete", name)
    run("ip", "link", "delete", netdev)
