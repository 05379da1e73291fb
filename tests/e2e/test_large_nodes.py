"""Nodes that the lab's mlx5 driver cannot be: one adapter with twelve ports, and 256 adapters."""

from support.exporter import Daemon, dump
from support.sysfs import infiniband_port

BYTES, DROPS = "hca_port_receive_bytes_total", "hca_port_hw_out_of_buffer_total"


def port_with(number):
    return infiniband_port(counters={"port_rcv_data": number}, hw_counters={"out_of_buffer": number + 1000})


def test_each_of_twelve_ports_has_its_own_counters(node):
    numbers = range(1, 13)
    node.add(ports={number: port_with(number) for number in numbers})
    metrics = dump(node.flag)
    assert metrics.by("port", BYTES) == {str(number): 4 * number for number in numbers}
    assert metrics.by("port", DROPS) == {str(number): number + 1000 for number in numbers}


def test_each_of_256_adapters_has_its_own_counters(node):
    for number in range(256):
        node.add(f"mlx5_{number}", {1: port_with(number)})
    with Daemon(node.flag, "--metrics.compat=node_exporter", interval="10m") as daemon:
        metrics = daemon.scrape()
    assert metrics.by("device", BYTES) == {f"mlx5_{number}": 4 * number for number in range(256)}
    assert metrics.by("device", DROPS) == {f"mlx5_{number}": number + 1000 for number in range(256)}
