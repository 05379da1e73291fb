"""The netdev collector and the rate of Ethernet ports, on made-up trees."""

import pytest

from support.exporter import Daemon, dump, run
from support.net_files import (add_bond, add_interface, add_ipoib, add_roce, add_roce_bond, add_sibling_function,
                               add_vlan, enslave, release, roce_port, stack)
from support.sysfs import ethernet_port, infiniband_port
from support.tools import assert_promtool_accepts

RATE = "hca_port_rate_bytes_per_second"
LOSSES = "hca_port_carrier_losses_total"
MEMBER_UP = "hca_port_bond_member_up"
INFO = "hca_port_interface_info"


def kinds(metrics, **labels):
    return {own["interface"]: own["kind"] for own, _ in metrics.series(INFO, **labels)}


def test_a_plain_port_shows_its_interface(node):
    _, interface = add_roce(node)
    interface.write(carrier_down_count=7, mtu=4200)
    metrics = dump(node.flag)
    assert kinds(metrics) == {"ens1f0np0": "physical"}
    assert metrics.by("interface", "hca_port_interface_mtu_bytes") == {"ens1f0np0": 4200}
    assert metrics.get("hca_port_interface_up") == 1
    assert metrics.series(LOSSES) == [({"device": "mlx5_0", "port": "1"}, 7)]
    assert not metrics.series(MEMBER_UP)


@pytest.mark.parametrize("named", ["bond0", "bond0.100", "ens2f1np1", None])
def test_a_hardware_bond_is_found_from_any_of_its_names(node, named):
    device, bond, (_, second) = add_roce_bond(node)
    add_vlan(node, bond, 100)
    stack(add_interface(node, "pod7", devtype="macvlan"), bond)
    device.write_port(gid_attrs={"ndevs": {"0": named}})
    second.set_carrier(False)
    metrics = dump(node.flag)
    assert kinds(metrics) == {"ens2f0np0": "physical", "ens2f1np1": "physical", "bond0": "bond", "bond0.100": "vlan"}
    assert metrics.labels(INFO, kind="bond")["mode"] == "802.3ad"
    assert metrics.by("member", MEMBER_UP, bond="bond0") == {"ens2f0np0": 1, "ens2f1np1": 0}
    assert metrics.by("member", "hca_port_bond_member_carrier_losses_total") == {"ens2f0np0": 1, "ens2f1np1": 2}
    assert (metrics.get(LOSSES), metrics.get(RATE)) == (3, 12.5e9)


@pytest.mark.parametrize("mode, rate, active", [("802.3ad", 25e9, [1, 1]), ("active-backup", 12.5e9, [1, 0])])
def test_a_bond_is_as_fast_as_its_active_members(node, mode, rate, active):
    add_roce_bond(node, mode=mode)
    metrics = dump(node.flag)
    assert metrics.get(RATE) == rate
    assert [value for _, value in metrics.series(MEMBER_UP)] == [1, 1]
    assert [value for _, value in metrics.series("hca_port_bond_member_active")] == active
    assert_promtool_accepts(metrics.text)


@pytest.mark.parametrize("files", [{"operstate": "down"}, {"bonding_slave": {"mii_status": "going back"}}])
def test_a_member_is_down_if_either_it_or_the_bond_says_so(node, files):
    _, _, (first, _) = add_roce_bond(node)
    first.write(**files)
    assert dump(node.flag).by("member", MEMBER_UP) == {"ens2f0np0": 0, "ens2f1np1": 1}


def test_a_software_bond_leaves_each_adapter_its_own_member(node):
    devices, members = zip(add_roce(node, "mlx5_0", "eth0"), add_roce(node, "mlx5_1", "eth1"))
    other = node.add("nothing", driver="igb")
    node.remove("nothing")
    (other.pci / "infiniband").rename(other.pci / "unused")
    add_bond(node, "bond0", [*members, add_interface(node, "eno1", other.pci)], "active-backup")
    for device in devices:
        device.write_port(gid_attrs={"ndevs": {"0": "bond0"}})
    members[1].flap()
    metrics = dump(node.flag)
    assert metrics.by("device", LOSSES) == {"mlx5_0": 1, "mlx5_1": 2}
    assert {own["member"]: own["device"] for own, _ in metrics.series(MEMBER_UP)} == {"eth0": "mlx5_0",
                                                                                      "eth1": "mlx5_1"}
    assert metrics.by("device", RATE) == {"mlx5_0": 12.5e9, "mlx5_1": 12.5e9}


@pytest.mark.parametrize("ports, expected", [((1, 2), {"eth0": "1", "eth1": "2"}), ((1,), {"eth0": "1", "eth1": "1"})])
def test_two_ports_of_one_function_are_told_apart_unless_bonded_into_one(node, ports, expected):
    device = node.add("mlx4_0", {number: roce_port("bond0") for number in ports}, driver="mlx4_core")
    add_bond(node, "bond0", [add_interface(node, f"eth{n}", device.pci, dev_port=n) for n in (0, 1)])
    found = dump(node.flag).series(MEMBER_UP)
    assert sorted((own["member"], own["port"]) for own, _ in found) == sorted(expected.items())


@pytest.mark.parametrize("speed, rate", [(1000, 125e6), (-1, 5e9), (4294967295, 5e9), (None, 5e9)])
def test_the_interface_knows_the_true_speed(node, speed, rate):
    device = node.add("bnxt_re0", {1: ethernet_port(rate="40 Gb/sec (4X QDR)")}, driver="bnxt_en")
    add_interface(node, "eth0", device.pci, speed=speed, dev_port=1)
    assert dump(node.flag).get(RATE) == rate


def test_losses_rise_with_any_member_and_never_with_membership(node):
    device, bond, (first, second) = add_roce_bond(node)
    third = add_interface(node, "ens2f2np2", add_sibling_function(node, device, 2), carrier_down_count=500)
    with Daemon(node.flag) as daemon:
        assert daemon.scrape().get(LOSSES) == 2
        second.flap()
        daemon.until_value(3, LOSSES)
        release(bond, second)
        assert daemon.until_value(None, "hca_port_interface_up", interface=second.name).get(LOSSES) == 3
        second.flap()
        enslave(bond, second)
        enslave(bond, third)
        assert daemon.until(lambda metrics: len(metrics.series(MEMBER_UP)) == 3).get(LOSSES) == 3
        first.flap()
        third.flap()
        daemon.until_value(5, LOSSES)


def test_ipoib_interfaces_belong_to_their_ports(node):
    device = node.add("mlx4_0", {1: infiniband_port(), 2: infiniband_port()}, driver="mlx4_core")
    add_ipoib(node, device, "ib0", mode="connected", mtu=65520)
    add_ipoib(node, device, "ib0.8001", pkey="0x8001", operstate="lowerlayerdown")
    add_ipoib(node, device, "ib1", port=2)
    add_ipoib(node, device, "old1", port=2, dev_port=0, mode=None)
    add_interface(node, "eth0", device.pci)
    metrics = dump(node.flag)
    assert {own["interface"]: (own["port"], own.get("mode"), own["pkey"]) for own, _ in metrics.series(INFO)} == {
        "ib0": ("1", "connected", "0xffff"), "ib0.8001": ("1", "datagram", "0x8001"),
        "ib1": ("2", "datagram", "0xffff"), "old1": ("2", None, "0xffff")}
    assert metrics.by("interface", "hca_port_interface_mtu_bytes", port=1) == {"ib0": 65520, "ib0.8001": 2044}
    assert metrics.by("interface", "hca_port_interface_up", port=1) == {"ib0": 1, "ib0.8001": 0}
    assert not metrics.series(LOSSES)


@pytest.mark.parametrize("count, errors", [(None, False), ("many", True)])
def test_an_unknown_count_is_absent(node, count, errors):
    _, interface = add_roce(node)
    interface.write(carrier_down_count=count, mtu="large")
    metrics = dump(node.flag)
    assert not metrics.series(LOSSES) and not metrics.series("hca_port_interface_mtu_bytes")
    assert metrics.get("hca_port_interface_up") == 1
    assert ("carrier_down_count" in metrics.log) == errors


def test_a_loop_or_a_crowd_of_interfaces_costs_only_its_own_series(node):
    node.add("rxe0", {1: roce_port("a")}, driver=None)
    first, second = add_interface(node, "a"), add_interface(node, "b")
    stack(first, second)
    stack(second, first)
    node.add("rxe1", {1: roce_port("wide")}, driver=None)
    add_bond(node, "wide", [add_interface(node, f"eth{number}") for number in range(9)])
    add_roce(node)
    metrics = dump(node.flag)
    assert metrics.by("device", LOSSES) == {"mlx5_0": 1}
    assert metrics.get("hca_collector_success", collector="netdev", device="rxe1") == 0


def test_virtual_functions_and_recordings_are_spared(node):
    parent, _ = add_roce(node)
    add_roce(node, "mlx5_1", "ens1f0v0", physical_function=parent)
    metrics = dump(node.flag, "--collector.optics", "--collector.jobs")
    assert kinds(metrics) == {"ens1f0np0": "physical"}
    live_only = {"ethtool", "optics", "resources", "jobs"}
    assert not live_only & {own["collector"] for own, _ in metrics.series("hca_collector_success")}


def test_a_snapshot_replays_bonds_vlans_and_ipoib(node, tmp_path):
    _, bond, (_, second) = add_roce_bond(node)
    add_vlan(node, bond, 100)
    second.set_carrier(False)
    add_ipoib(node, node.add("mlx5_2"))
    assert run("snapshot", node.flag, tmp_path / "saved").returncode == 0
    original, replayed = dump(node.flag), dump(f"--path.sysfs={tmp_path}/saved/sys")
    assert len(original.series(INFO)) == 5
    assert replayed.samples("hca_port_") == original.samples("hca_port_")
