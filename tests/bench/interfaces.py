"""How long each way in takes, and how a cycle's cost grows with the node."""

import shutil
import socket
import subprocess
import time
from pathlib import Path

from bench.measure import back_to_back, cpu, latencies, median, mib, ms, print_table, rss, sleep_until_phase, wall_time
from support.exporter import BINARY, Daemon, run, wait_for
from support.tls import secure_daemon
from support.tools import free_port

REQUESTS = {
    "`/metrics`, gzip": {},
    "`/metrics`, plain": {"encoding": "identity"},
    "`/metrics?collect[]=port`": {"path": "/metrics?collect[]=port"},
    "`/health`": {"path": "/health"},
    "Status page": {"path": "/"},
}


def unexpected(daemon, **request):
    """A request that finds nothing prepared, because none was made since long before the last poll."""
    return median(time.sleep(0.7 + 0.4 * (turn % 2)) or latencies(daemon, 1, **request)[0] for turn in range(5))


def over_tls(node, folder):
    with secure_daemon(folder, node.flag, mutual=True, users={"prometheus": "secret"}, interval="5s") as daemon:
        connection = daemon.connect()

        def scrape():
            connection.request("GET", "/metrics", headers={**daemon.headers, "Accept-Encoding": "gzip"})
            connection.getresponse().read()

        return wall_time(scrape, 300)


def count_ports(port):
    with socket.socket() as client:
        if client.connect_ex(("127.0.0.1", port)) != 0:
            return 0
        client.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
        return client.makefile("rb").read().count(b"\nhca_port_state{")


def to_first_scrape(node):
    port, ports = free_port(), len(list(node.devices.iterdir()))
    with subprocess.Popen([BINARY, node.flag, f"--web.listen-address=127.0.0.1:{port}", "--log.level=error"]) as daemon:
        try:
            started = time.perf_counter()
            wait_for(lambda: count_ports(port) == ports, pause=0.0002)
            return time.perf_counter() - started
        finally:
            daemon.kill()


def snapshot(node, target):
    shutil.rmtree(target, ignore_errors=True)
    return wall_time(lambda: run("snapshot", target, node.flag, check=True), 1)


def measure(node, folder):
    rows = {}
    with Daemon(node.flag, interval="5s") as steady, Daemon(node.flag, interval="100ms") as changing:
        for name, request in REQUESTS.items():
            rows[name] = f"{ms(back_to_back(steady, 0.5, **request).latency)}; {ms(unexpected(changing, **request))}"
    with Daemon(node.flag, "--metrics.compat=node_exporter", interval="5s") as daemon:
        rows["`/metrics`, gzip, compat mode"] = ms(back_to_back(daemon, 0.5).latency)
    rows["`/metrics`, gzip, mutual TLS and a password (Python client)"] = ms(over_tls(node, folder))
    rows["`dump`"] = ms(wall_time(lambda: run("dump", node.flag, check=True, text=False)))
    rows["`check`, polling by itself"] = ms(wall_time(lambda: run("check", node.flag, check=True)))
    rows["`snapshot`"] = ms(median(snapshot(node, folder / "snapshot") for _ in range(3)))
    rows["Start to first complete scrape"] = ms(median(to_first_scrape(node) for _ in range(9)))
    return rows


def growth(node, interval=0.5, cycles=24):
    adapters = len(list(node.devices.iterdir()))
    with Daemon(node.flag, interval=f"{interval}s") as daemon:
        used = []
        for _ in range(cycles + 7):
            sleep_until_phase(interval, interval * 0.6)
            used.append(cpu(daemon))
            latencies(daemon, 1)
        return {"CPU per cycle and adapter": ms((used[-1] - used[6]) / cycles / adapters), "RSS": mib(rss(daemon))}


def main(nodes, folder):
    for size in nodes:
        Path(folder, f"scratch{size}").mkdir()
    print_table("Adapters", {size: measure(node, Path(folder, f"scratch{size}")) for size, node in nodes.items()})


def main_growth(nodes):
    print_table("Adapters", {size: growth(node) for size, node in nodes.items()})
