"""Adapters in switchdev mode, on made-up trees."""

import pytest

from support.exporter import dump
from support.switchdev import add_switchdev
from support.sysfs import ethernet_port


def ports(metrics, name):
    return [int(labels["port"]) for labels, _ in metrics.series(name)]


@pytest.mark.parametrize("options, cables", [
    ({}, [3]),
    ({"functions": 0}, [2]),
    ({"planes": 4}, [3, 6, 9, 12]),
    ({"planes": 4, "one_function": True}, [3, 6, 9, 12]),
    ({"planes": 2, "functions": 8}, [10, 20]),
])
def test_the_cable_is_the_last_port_of_each_switch(node, options, cables):
    _, uplinks = add_switchdev(node, **options)
    metrics = dump(node.flag)
    assert metrics.by("port", "hca_port_state") == {str(cable): 4 for cable in cables}
    assert [(int(labels["port"]), labels["interface"]) for labels, _ in metrics.series("hca_port_interface_up")] == [
        (cable, uplink.name) for cable, uplink in zip(cables, uplinks)]
    # Every port shows the function's traffic, which must be counted once.
    assert ports(metrics, "hca_port_receive_bytes_total") == cables[:1]


def test_a_bond_has_one_port_for_both_cables(node):
    _, uplinks = add_switchdev(node, planes=2, functions=4, bonded=True)
    metrics = dump(node.flag)
    assert metrics.by("port", "hca_port_state") == {"6": 4}
    assert metrics.by("member", "hca_port_bond_member_up") == {uplink.name: 1 for uplink in uplinks}


def test_without_a_sight_of_its_interface_the_cable_is_the_last_port(node):
    node.add("mlx5_0", dict.fromkeys([1, 2, 3], ethernet_port(gids={})))
    assert ports(dump(node.flag), "hca_port_state") == [3]


def test_ports_with_addresses_are_all_cables(node):
    node.add("mlx5_0", dict.fromkeys([1, 2], ethernet_port(gids={"0": "fe80::1"})))
    metrics = dump(node.flag)
    assert ports(metrics, "hca_port_state") == ports(metrics, "hca_port_receive_bytes_total") == [1, 2]
