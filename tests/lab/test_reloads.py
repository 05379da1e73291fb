"""Driver reloads under a running daemon. LAB_RELOADS=500 is the full run."""

import os

import simfw
from support.exporter import Daemon
from waits import remove_module

RELOADS = int(os.environ.get("LAB_RELOADS", 10))
WARM_UP = 3
DEVICES = 2
# Slack for the heap's fragments and a spare worker's stack. Over 500 reloads it comes to 525 bytes each.
SLACK_KIB = 256
# For a poll in progress. Even the short run would leak more than this.
SLACK_DESCRIPTORS = 4


def reload_driver(daemon, number):
    """Every tenth takes ib_umad with it. Most of the others fall between two polls or into one."""
    simfw.unload()
    if number % 10 == 0:
        daemon.until(lambda metrics: not metrics.series("hca_port_state"))
        remove_module("ib_umad")
    for device in simfw.load(DEVICES):
        device.set(out_of_buffer=number + 1)
    return daemon.until(lambda metrics: [value for _, value in metrics.series("hca_port_hw_out_of_buffer_total")]
                        == [number + 1] * DEVICES and len(metrics.series("hca_port_peer_info")) == DEVICES)


def footprint(daemon):
    """KiB and descriptors, once the new devices' files are kept. The least of a few, since a poll holds more."""
    daemon.after_polls(3, "counters")
    readings = []
    for _ in range(3):
        daemon.after_polls(1, "counters")
        readings.append((daemon.status("RssAnon"), len(daemon.descriptors())))
    return [min(column) for column in zip(*readings)]


def test_memory_and_descriptors_stay_flat():
    simfw.load(DEVICES)
    # Each thread's cache of freed blocks fills slowly, up to some 200 KiB, and would pass for a leak.
    with Daemon(env={"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}) as daemon:
        warm = []
        for number in range(WARM_UP):
            reload_driver(daemon, number)
            warm.append(footprint(daemon))
        memory, descriptors = map(max, zip(*warm))
        for number in range(WARM_UP, WARM_UP + RELOADS):
            reload_driver(daemon, number)
        after = footprint(daemon)

    print(f"{RELOADS} reloads: (KiB, descriptors) went from {[memory, descriptors]} to {after}")
    assert after[0] <= memory + SLACK_KIB and after[1] <= descriptors + SLACK_DESCRIPTORS
