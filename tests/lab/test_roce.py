"""A RoCE card whose two ports are bonded, with a VLAN above."""

import contextlib
import ctypes
import fcntl
import mmap
import os
import re
import select
import socket
import struct
import subprocess
import threading
from pathlib import Path

import pytest

import simfw
from simfw import Module, State, run
from support.exporter import PATIENCE, Daemon, dump, wait_for

NET = Path("/sys/class/net")
LOSSES = "hca_port_carrier_losses_total"
RATE = "hca_port_rate_bytes_per_second"
MEMBER_UP = "hca_port_bond_member_up"
LINK = 50e9
BOND = "mlx5_bond_0"


def ip(*commands):
    subprocess.run(["ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)


def read(path):
    return (NET / path).read_text().strip()


def await_bond():
    wait_for(lambda: read("bond0/speed") == "800000" and [path.name for path in simfw.DEVICES.glob("mlx5*")] == [BOND])
    # The kernel changes these up to a second after the carrier.
    wait_for(lambda: read("eth0/operstate") == read("eth1/operstate") == "up")


@pytest.fixture
def leave_no_adapter():
    """Takes the place of the lab's fixture, since the card stays from test to test."""


@pytest.fixture(scope="module", autouse=True)
def members():
    """The driver makes one device of eth0 and eth1."""
    with simfw.loaded(ports=2, ethernet=1) as members:
        run("modprobe", "bonding", "max_bonds=0")
        ip("link add bond0 type bond mode balance-xor miimon 20", "link set eth0 master bond0",
           "link set eth1 master bond0", "link set bond0 up",
           "link add bond0.100 link bond0 mtu 1400 up type vlan id 100", "address add 192.0.2.1/24 dev bond0.100")
        try:
            await_bond()
            yield members
        finally:
            ip("link delete bond0")


@pytest.fixture
def soft_roce(members):
    """Unlike the hardware's device, it outlasts a member's leaving, and its port queries take the network lock."""
    simfw.load_rdma_driver("rdma_rxe")
    run("rdma", "link", "add", "rxe0", "type", "rxe", "netdev", "bond0")
    yield
    run("rdma", "link", "delete", "rxe0")


def driver_statistic(name):
    return sum(int(re.search(rf"^\s*{name}: (\d+)", run("ethtool", "-S", card), re.M)[1]) for card in ("eth0", "eth1"))


def test_the_bond_the_vlan_and_the_statistics_agree_with_the_kernel_and_ethtool(members):
    members[0].set(tx_bytes_phy=20000, rx_crc_errors_phy=2, rx_prio3_pause=5)
    members[1].set(tx_bytes_phy=30000, rx_crc_errors_phy=4, rx_prio3_pause=6)
    members[1].set(module=Module.SFF_8636, module_temperature=51000)
    metrics = dump()
    assert metrics.get("hca_port_ethernet_transmit_bytes_total") == driver_statistic("tx_bytes_phy") == 50000
    assert metrics.get("hca_port_ethernet_crc_errors_total") == driver_statistic("rx_crc_errors_phy") == 6
    assert metrics.by("priority", "hca_port_pause_received_frames_total") == {"3": driver_statistic("rx_prio3_pause")}
    assert metrics.by("interface", "hca_port_interface_speed_bytes_per_second") == {"eth0": LINK, "eth1": LINK}
    assert metrics.get(RATE) == int(read("bond0/speed")) * 125000

    found = {own["interface"]: (own["kind"], own.get("mode")) for own, _ in metrics.series("hca_port_interface_info")}
    assert found == {"eth0": ("physical", None), "eth1": ("physical", None), "bond0": ("bond", "balance-xor"),
                     "bond0.100": ("vlan", None)}
    assert metrics.get("hca_port_interface_mtu_bytes", interface="bond0.100") == 1400
    assert metrics.get(LOSSES) == int(read("eth0/carrier_down_count")) + int(read("eth1/carrier_down_count"))
    assert metrics.by("interface", "hca_port_module_temperature_celsius") == {"eth0": 40, "eth1": 51}
    assert "warning" not in metrics.log


def test_without_privileges_only_the_optics_are_lost():
    metrics = dump(user=65534, group=65534)
    assert metrics.log.count("modules are not read") == 1
    assert metrics.get("hca_port_ethernet_crc_errors_total") == driver_statistic("rx_crc_errors_phy")


def test_an_interface_of_another_namespace_is_not_mistaken_for_ours():
    def enter_namespace_with_a_namesake():
        clone_newnet = 0x40000000
        assert ctypes.CDLL(None).unshare(clone_newnet) == 0
        ip("link add eth0 up type dummy")

    metrics = dump(preexec_fn=enter_namespace_with_a_namesake)
    assert "eth0 is not in this network namespace" in metrics.log
    assert not metrics.series("hca_port_interface_speed_bytes_per_second")
    assert metrics.by("member", MEMBER_UP) == {"eth0": 1, "eth1": 1}


def test_a_member_going_down_shows_while_the_port_stays_active(members):
    with Daemon() as daemon:
        losses = daemon.until_value(2 * LINK, RATE).get(LOSSES)
        members[1].set(state=State.DOWN)
        daemon.until_value(LINK, RATE)
        metrics = daemon.after_polls(1, "netdev")
        assert metrics.by("member", MEMBER_UP, bond="bond0") == {"eth0": 1, "eth1": 0}
        assert (metrics.get("hca_port_state"), metrics.get(LOSSES)) == (4, losses + 1)

        members[0].set(state=State.DOWN)
        daemon.until_value(1, "hca_port_state")
        for member in members:
            member.set(state=State.ACTIVE)
        metrics = daemon.until(lambda new: new.get(RATE) == 2 * LINK and new.get(LOSSES) == losses + 2)
        assert metrics.get("hca_port_state") == 4


def test_a_member_that_leaves_the_bond_takes_no_count_with_it(soft_roce):
    with Daemon("--device.include=rxe") as daemon:
        losses = daemon.until_value(2 * LINK, RATE).get(LOSSES)
        ip("link set eth1 down")
        daemon.until_value(losses + 1, LOSSES)
        ip("link set eth1 nomaster")
        assert daemon.until_value(None, "hca_port_interface_up", interface="eth1").get(LOSSES) == losses + 1
        ip("link set eth0 down")
        daemon.until_value(1, "hca_port_state")
        ip("link set eth0 up", "link set eth1 master bond0")
        metrics = daemon.until(lambda new: new.get(RATE) == 2 * LINK and len(new.series(MEMBER_UP)) == 2)
        assert (metrics.get("hca_port_state"), metrics.get(LOSSES)) == (4, losses + 2)
    await_bond()


@contextlib.contextmanager
def network_lock_held():
    """As a hung driver would hold it: an ethtool call waits, inside the lock, for a page that does not come."""
    def ask(channel, request):
        with contextlib.suppress(OSError):  # The names do not fit into the page, once it has come.
            fcntl.ioctl(channel, siocethtool, request)

    sys_userfaultfd, uffdio_api, uffdio_register = 323, 0xC018AA3F, 0xC020AA00
    siocethtool, get_strings, statistics = 0x8946, 0x1B, 1
    memory = mmap.mmap(-1, 2 * mmap.PAGESIZE, mmap.MAP_PRIVATE)
    missing_page = ctypes.addressof(ctypes.c_char.from_buffer(memory)) + mmap.PAGESIZE
    header = struct.pack("3I", get_strings, statistics, 0)
    memory[mmap.PAGESIZE - len(header):mmap.PAGESIZE] = header

    faults = ctypes.CDLL(None).syscall(sys_userfaultfd, os.O_CLOEXEC | os.O_NONBLOCK)
    fcntl.ioctl(faults, uffdio_api, struct.pack("3Q", 0xAA, 0, 0))
    fcntl.ioctl(faults, uffdio_register, struct.pack("4Q", missing_page, mmap.PAGESIZE, 1, 0))
    with socket.socket(socket.AF_UNIX) as channel:
        request = struct.pack("16sP16x", b"eth0", missing_page - len(header))
        holder = threading.Thread(target=ask, args=(channel, request))
        holder.start()
        try:
            assert select.select([faults], [], [], PATIENCE)[0]
            yield
            assert holder.is_alive()
        finally:
            os.close(faults)
            holder.join()


def test_polls_go_on_while_the_network_lock_is_held(soft_roce):
    with Daemon() as daemon:
        daemon.until(lambda metrics: metrics.by("device", RATE) == {BOND: 2 * LINK, "rxe0": 2 * LINK})
        daemon.after_polls(3, "port")
        with network_lock_held():
            query = subprocess.Popen(["cat", "/sys/class/infiniband/rxe0/ports/1/state"], stdout=subprocess.DEVNULL)
            # More polls than lie between any two slow readings.
            metrics = daemon.after_polls(62, "port", device="rxe0")
            assert query.poll() is None
        query.wait()
        for device in BOND, "rxe0":
            assert (metrics.get("hca_port_state", device=device), metrics.get(RATE, device=device)) == (4, 2 * LINK)
            assert metrics.by("member", MEMBER_UP, device=device) == {"eth0": 1, "eth1": 1}
