"""How far rate() strays from the truth, with a real Prometheus scraping every 15 s at chosen phases of the poll."""

import contextlib
import os
import threading
import time
from datetime import datetime

from bench.measure import print_table
from support.exporter import Daemon, wait_for
from support.tools import Prometheus, free_port

INTERVAL, SCRAPE_INTERVAL, BYTES_PER_SECOND = 5, 15, 4e9
# Seconds after the poll: on it, on the first place of publication, and elsewhere.
PHASES = [4.995, 0, 0.002, 0.25, 0.497, 0.5, 0.503, 0.99, 2.5]
CANDIDATES, MINUTES = 1500, 3


def configuration(targets):
    groups = [{"targets": [f"127.0.0.1:{port}"], "labels": {"variant": str(variant)}} for port, variant in targets]
    return {"scrape_configs": [{"job_name": "hca", "scrape_interval": f"{SCRAPE_INTERVAL}s", "static_configs": groups}]}


def phase_of(target):
    stamp = target["lastScrape"]
    return None if stamp.startswith("0001") else datetime.fromisoformat(stamp).timestamp() % INTERVAL


def choose_targets(folder, ports):
    """Prometheus derives a target's phase from its labels, so we try many labels and keep the nearest."""
    candidates = [(port, variant) for port in ports for variant in range(CANDIDATES)]
    os.mkdir(folder)
    with Prometheus(folder, **configuration(candidates)) as prometheus:
        def all_scraped():
            targets = prometheus.api("targets")["activeTargets"]
            return len(targets) == len(candidates) and None not in map(phase_of, targets) and targets

        time.sleep(2 * SCRAPE_INTERVAL)
        targets = wait_for(all_scraped, 120, 5)
    for port, wanted in zip(ports, PHASES):
        own = [target for target in targets if target["labels"]["instance"].endswith(f":{port}")]
        nearest = min(own, key=lambda target: abs((phase_of(target) - wanted + INTERVAL / 2) % INTERVAL - INTERVAL / 2))
        yield port, nearest["labels"]["variant"]


@contextlib.contextmanager
def steady_traffic(path):
    done = threading.Event()

    def count():
        with open(path, "r+b", buffering=0) as file:
            while not done.wait(0.002):
                os.pwrite(file.fileno(), b"%020d\n" % (time.monotonic() * BYTES_PER_SECOND / 4), 0)

    thread = threading.Thread(target=count)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def main(node, folder):
    ports = [free_port() for _ in PHASES]
    worst, phases = dict.fromkeys(ports, 0.0), {}
    with contextlib.ExitStack() as stack:
        stack.enter_context(steady_traffic(node.devices / "mlx5_0/ports/1/counters/port_rcv_data"))
        # They run during the search too, so that its scrapes go to our own servers, and then start afresh.
        with contextlib.ExitStack() as first:
            for port in ports:
                first.enter_context(Daemon(node.flag, "--collector.disable-defaults", listen=f"127.0.0.1:{port}"))
            targets = list(choose_targets(f"{folder}/search", ports))
        for port in ports:
            stack.enter_context(Daemon(node.flag, interval=f"{INTERVAL}s", listen=f"127.0.0.1:{port}"))
        time.sleep(INTERVAL + 1)
        prometheus = stack.enter_context(Prometheus(folder, **configuration(targets)))
        time.sleep(60 + SCRAPE_INTERVAL)
        for _ in range(MINUTES * 60 // INTERVAL):
            rates = prometheus.query("rate(hca_port_receive_bytes_total[1m])")
            assert len(rates) == len(ports)
            for labels, rate in rates:
                port = int(labels["instance"].split(":")[1])
                worst[port] = max(worst[port], abs(rate / BYTES_PER_SECOND - 1))
            time.sleep(INTERVAL)
        for target in prometheus.api("targets")["activeTargets"]:
            phases[int(target["labels"]["instance"].split(":")[1])] = phase_of(target)
    print_table("Scrape, after the poll",
                {f"{phases[port]:.4f} s": {"Worst error of `rate(…[1m])`": f"{worst[port]:.2%}"} for port in ports})
