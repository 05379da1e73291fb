"""Scrape time, CPU and memory beside Debian's node_exporter, on made-up nodes of several sizes."""

import os
import re
import time

from bench.measure import (bare_server, cpu, in_turns, latencies, mib, ms, p99, print_table, rss,
                           sleep_until_phase, wake_ups)
from support.exporter import Daemon
from support.tools import NodeExporter

INTERVAL = 5
CYCLES = int(os.environ.get("BENCH_CYCLES", 12))


def paced(servers):
    """Mean CPU per default interval with one scrape in each, so with cold caches; and the first's idle wake-ups."""
    connections = [server.connect() for server in servers]
    used, idle_wake_ups = [], 0
    for _ in range(CYCLES + 3):
        sleep_until_phase(INTERVAL, 2)
        used.append([cpu(server) for server in servers])
        for connection in connections:
            connection.request("GET", "/metrics", headers={"Accept-Encoding": "gzip"})
            connection.getresponse().read()
        time.sleep(0.2)
        before = wake_ups(servers[0])
        sleep_until_phase(INTERVAL, INTERVAL - 0.1)
        idle_wake_ups += wake_ups(servers[0]) - before
    return [(last - first) / CYCLES for first, last in zip(used[2], used[-1])], idle_wake_ups


def tail_latency(node, hung):
    """With ten polls a second, so that far more than 1% of the scrapes meet one."""
    with Daemon(node.flag, interval="100ms") as daemon:
        if hung:
            state = next(node.devices.iterdir()) / "ports/1/state"
            os.mkfifo(state.with_name("pipe"))
            state.rename(state.with_name("saved"))
            state.with_name("pipe").rename(state)
        try:
            time.sleep(2.5 if hung else 0)
            return p99(latencies(daemon, 3000, pause=0.001))
        finally:
            if hung:
                state.with_name("saved").rename(state)


def times(ours, theirs, show=ms):
    return f"{show(ours)} / {show(theirs)} ({theirs / ours:.1f}×)"


def measure(node):
    with Daemon(node.flag, interval=f"{INTERVAL}s") as ours, NodeExporter(node.sys) as theirs:
        series = [len(re.findall(r"^\w", server.scrape().text, re.M)) for server in (ours, theirs)]
        with bare_server(ours.get("/metrics", headers={"Accept-Encoding": "gzip"}).body) as bare:
            our, their, floor = in_turns(7, ours, theirs, bare)
        (our_cycle, their_cycle), idle_wake_ups = paced([ours, theirs])
        memory = rss(ours), rss(theirs)
    return {
        "Series": "{} / {}".format(*series),
        "Scrape latency": times(our.latency, their.latency),
        "The same over libmicrohttpd alone": f"{our.latency / floor.latency:.2f}",
        "CPU per scrape": times(our.cpu, their.cpu),
        "CPU per cycle, one scrape every 5 s": times(our_cycle, their_cycle),
        "Our cycle over its back-to-back scrape": f"{our_cycle / their.cpu:.2f}",
        "RSS": times(*memory, mib),
        "Wake-ups between polls": str(idle_wake_ups),
        "p99 during polls": ms(tail_latency(node, hung=False)),
        "p99 with an adapter hung": ms(tail_latency(node, hung=True)),
    }


def main(nodes):
    print_table("hca_exporter / node_exporter", {name: measure(node) for name, node in nodes.items()})
