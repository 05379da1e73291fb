"""Firmware commands per port and poll with the default collectors, counted by the simulator. Runs in the lab."""

import itertools
import statistics
import tempfile
from pathlib import Path

import simulator
from bench.measure import print_table
from poll_costs import poll_costs
from support.exporter import Daemon
from support.tools import NodeExporter

POLLS = 60
# Polls are ten times as frequent as by default, so the one collector that asks firmware on a timer must be too.
FASTER = "intervals: {temperature: 1500ms}"


def count(device, *arguments):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.yml").write_text(FASTER)
        before = device.get("commands")
        with Daemon(f"--config.file={folder}/config.yml", *arguments, interval="500ms") as daemon:
            first = device.get("commands") - before
            daemon.after_polls(14)
            polls = list(itertools.islice((cost for cost in poll_costs(device, 0.5) if cost is not None), POLLS))
    return {"Median": f"{statistics.median(polls):g}", "Mean": f"{statistics.mean(polls):.1f}",
            "Most": str(max(polls)), "First poll": str(first)}


def main():
    (device,) = simulator.load(command_us=0)
    device.set(extended_errors=1, details=1, fec_counters=1, fec_mode=2)
    columns = {"With umad": count(device), "Without": count(device, "--no-umad")}
    with NodeExporter("/sys") as peer:
        before = device.get("commands")
        peer.scrape()
        columns["node_exporter, per scrape"] = dict.fromkeys(columns["Without"], str(device.get("commands") - before))
    print_table("Firmware commands", columns)


if __name__ == "__main__":
    main()
