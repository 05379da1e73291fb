"""Past each stated limit that a large node can reach, the excess is refused and the rest is served."""

import contextlib
import os
import socket

from support.exporter import Daemon
from support.metrics import Metrics
from support.sysfs import infiniband_port

CORE = ["--collector.disable-defaults", "--collector.device", "--collector.hw_counters"]


def first_poll(node):
    """From the daemon, whose interval can be long enough for a slow machine, as dump's deadline cannot."""
    with Daemon(node.flag, *CORE, interval="10m") as daemon:
        metrics = daemon.scrape()
        metrics.log = daemon.log
    return metrics


def fill(folder, names):
    folder.mkdir(exist_ok=True)
    (folder / "first").write_text("1\n")
    for name in names:
        os.link(folder / "first", folder / name)


def test_devices(node):
    for number in range(4100):
        (node.devices / f"x{number}").mkdir()
    metrics = first_poll(node)
    assert list(metrics.by("device", "hca_device_info")) == [f"x{number}" for number in range(4096)]
    assert "more than 4096 devices" in metrics.log


def test_ports_and_counters_cost_only_their_own_device(node):
    many_ports, many_counters, _ = (node.add(f"mlx5_{number}") for number in range(3))
    for number in range(2, 2050):
        (many_ports.path / f"ports/{number}").mkdir()
    fill(many_counters.path / "ports/1/hw_counters", (f"c{number}" for number in range(4096)))
    metrics = first_poll(node)
    assert metrics.by("device", "hca_collector_success", collector="hw_counters") == {
        "mlx5_0": 0, "mlx5_1": 0, "mlx5_2": 1}
    assert "mlx5_0: collector hw_counters failed on the list of ports: More than the limit" in metrics.log
    assert "mlx5_1: collector hw_counters failed on hw_counters of port 1: More than the limit" in metrics.log


def test_series(node):
    device = node.add(ports={1: infiniband_port(hw_counters={})})
    fill(device.path / "ports/1/hw_counters", (f"c{number}" for number in range(3999)))
    for number in range(2, 31):
        (device.path / f"ports/{number}").symlink_to("1")
    metrics = first_poll(node)
    assert len(metrics.series("hca_port_hw_first_total")) == 100000 // 4000
    assert "the series of port 26: More than the limit" in metrics.log


def ask_without_reading(daemon, query):
    client = socket.socket()
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    client.settimeout(30)
    client.connect((daemon.host, daemon.port))
    client.sendall(f"GET /metrics?{query} HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n".encode())
    client.recv(1, socket.MSG_PEEK)
    return client


def body_if_whole(client):
    with client.makefile("rb") as stream:
        head, body = stream.read().split(b"\r\n\r\n", 1)
    return body if f"Content-Length: {len(body)}".encode() in head.split(b"\r\n") else None


def test_responses_that_nobody_reads(node):
    device = node.add(ports={1: infiniband_port(hw_counters={})})
    fill(device.path / "ports/1/hw_counters", (f"{'long' * 30}{number}x{number}" for number in range(3000)))
    for number in range(2, 4):
        (device.path / f"ports/{number}").symlink_to("1")
    # More forms than are kept ready, so that each request gets a response of its own.
    forms = "pcie netdev link port counters memory driver services process".split()
    with Daemon(node.flag, interval="10m") as daemon, contextlib.ExitStack() as stack:
        size = len(daemon.get("/metrics").body)
        sharing = [stack.enter_context(ask_without_reading(daemon, "")) for _ in range(40)]
        assert 40 * size > 2 * 32 * 2**20 and all(body_if_whole(client) for client in sharing)

        apart = [stack.enter_context(ask_without_reading(daemon, f"exclude[]={forms[n % 9]}")) for n in range(40)]
        assert daemon.scrape().get("hca_port_hw_first_total", port=3) == 1
        bodies = [body_if_whole(client) for client in apart]
        assert not any(bodies[:-17]) and all(bodies[-14:])
        assert Metrics(bodies[-1].decode()).get("hca_port_hw_first_total", port=3) == 1
