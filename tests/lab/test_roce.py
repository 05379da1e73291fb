"""Soft-RoCE on real bonds, VLANs and e1000 cards. Needs LAB_NICS=2."""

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

import simulator
from simulator import run
from support.exporter import PATIENCE, Daemon, dump, wait_for

NET = Path("/sys/class/net")
LOSSES = "hca_port_carrier_losses_total"
RATE = "hca_port_rate_bytes_per_second"
MEMBER_UP = "hca_port_bond_member_up"
GIGABIT = 125e6

pytestmark = pytest.mark.skipif(not (NET / "eth1").exists(), reason="needs LAB_NICS=2")


def ip(*commands):
    subprocess.run(["ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)


def read(path):
    return (NET / path).read_text().strip()


@pytest.fixture(scope="module", autouse=True)
def bond():
    """rxe0 on bond0, which has eth0 and eth1 below it and a VLAN above."""
    simulator.modprobe("rdma_rxe")
    run("modprobe", "bonding", "max_bonds=0")
    ip("link add bond0 type bond mode balance-xor miimon 20", "link set eth0 master bond0",
       "link set eth1 master bond0", "link set bond0 up", "link add bond0.100 link bond0 mtu 1400 up type vlan id 100",
       "address add 192.0.2.1/24 dev bond0.100")
    wait_for(lambda: read("bond0/speed") == "2000")
    run("rdma", "link", "add", "rxe0", "type", "rxe", "netdev", "bond0")
    yield
    run("rdma", "link", "delete", "rxe0")
    ip("link delete bond0")
    run("rmmod", "rdma_rxe", "bonding")


def driver_statistic(name):
    return sum(int(re.search(rf"^\s*{name}: (\d+)", run("ethtool", "-S", card), re.M)[1]) for card in ("eth0", "eth1"))


def send_frames(card, count):
    with socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as raw:
        raw.bind((card, 0))
        for _ in range(count):
            raw.send(b"\xff" * 6 + b"\x02\0\0\0\0\x01\x88\xb5" + bytes(1000))


def test_the_bond_the_vlan_and_the_statistics_agree_with_the_kernel_and_ethtool():
    send_frames("eth0", 20)
    send_frames("eth1", 30)
    least = wait_for(lambda: (sent := driver_statistic("tx_bytes")) > 50000 and sent)
    metrics = dump()
    assert least <= metrics.get("hca_port_ethernet_transmit_bytes_total") <= driver_statistic("tx_bytes")
    assert metrics.get("hca_port_ethernet_crc_errors_total") == 0
    assert metrics.by("priority", "hca_port_pause_received_frames_total") == {"global": 0}
    assert metrics.by("interface", "hca_port_interface_speed_bytes_per_second") == {"eth0": GIGABIT, "eth1": GIGABIT}
    assert metrics.get(RATE) == int(read("bond0/speed")) * 125000

    found = {own["interface"]: (own["kind"], own.get("mode")) for own, _ in metrics.series("hca_port_interface_info")}
    assert found == {"eth0": ("physical", None), "eth1": ("physical", None), "bond0": ("bond", "balance-xor"),
                     "bond0.100": ("vlan", None)}
    assert metrics.get("hca_port_interface_mtu_bytes", interface="bond0.100") == 1400
    assert metrics.get(LOSSES) == int(read("eth0/carrier_down_count")) + int(read("eth1/carrier_down_count"))
    # The kernel says this only of a request that it found well-formed.
    assert metrics.log.count("gives no access to the module") == 1
    assert "warning" not in metrics.log


def test_without_privileges_only_the_optics_are_lost():
    metrics = dump(user=65534, group=65534)
    assert metrics.log.count("modules are not read") == 1
    assert metrics.get("hca_port_ethernet_crc_errors_total") == 0


def test_an_interface_of_another_namespace_is_not_mistaken_for_ours():
    def enter_namespace_with_a_namesake():
        clone_newnet = 0x40000000
        assert ctypes.CDLL(None).unshare(clone_newnet) == 0
        ip("link add eth0 up type dummy")

    metrics = dump(preexec_fn=enter_namespace_with_a_namesake)
    assert "eth0 is not in this network namespace" in metrics.log
    assert not metrics.series("hca_port_interface_speed_bytes_per_second")
    assert metrics.by("member", MEMBER_UP) == {"eth0": 1, "eth1": 1}


def test_a_member_going_down_shows_while_the_port_stays_active():
    with Daemon() as daemon:
        losses = daemon.until_value(2 * GIGABIT, RATE).get(LOSSES)
        ip("link set eth1 down")
        daemon.until_value(GIGABIT, RATE)
        metrics = daemon.after_polls(1, "netdev")
        assert metrics.by("member", MEMBER_UP, bond="bond0") == {"eth0": 1, "eth1": 0}
        assert (metrics.get("hca_port_state"), metrics.get(LOSSES)) == (4, losses + 1)

        ip("link set eth1 nomaster")
        assert daemon.until_value(None, "hca_port_interface_up", interface="eth1").get(LOSSES) == losses + 1
        ip("link set eth0 down")
        daemon.until_value(1, "hca_port_state")
        ip("link set eth0 up", "link set eth1 master bond0")
        metrics = daemon.until(lambda new: new.get(RATE) == 2 * GIGABIT and len(new.series(MEMBER_UP)) == 2)
        assert (metrics.get("hca_port_state"), metrics.get(LOSSES)) == (4, losses + 2)


@contextlib.contextmanager
def network_lock_held():
    """As a hung driver would hold it: an ethtool call waits, inside the lock, for a page that does not come."""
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
        holder = threading.Thread(target=fcntl.ioctl, args=(channel, siocethtool, request))
        holder.start()
        try:
            assert select.select([faults], [], [], PATIENCE)[0]
            yield
            assert holder.is_alive()
        finally:
            os.close(faults)
            holder.join()


def test_polls_go_on_while_the_network_lock_is_held():
    with Daemon() as daemon:
        daemon.until_value(2 * GIGABIT, RATE)
        daemon.after_polls(3, "port")
        with network_lock_held():
            query = subprocess.Popen(["cat", "/sys/class/infiniband/rxe0/ports/1/state"], stdout=subprocess.DEVNULL)
            # More polls than lie between any two slow readings.
            metrics = daemon.after_polls(62, "port")
            assert query.poll() is None
        query.wait()
        assert (metrics.get("hca_port_state"), metrics.get(RATE)) == (4, 2 * GIGABIT)
        assert metrics.by("member", MEMBER_UP) == {"eth0": 1, "eth1": 1}
