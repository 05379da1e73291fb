"""Firmware commands in each single poll of a daemon. Polls keep to the wall clock, which tells them apart."""

import time

from support.exporter import PATIENCE

# A poll may begin this share of an interval before its time.
EARLY = 0.05


def poll_costs(device, interval):
    """Yields each interval's commands, by the last reading in it. None stands for one that had no reading."""
    last_slot, before, latest = None, None, None
    while True:
        tally = device.get("commands")
        slot, phase = divmod(time.time() / interval + EARLY, 1)
        if slot != last_slot:
            yield None if before is None else latest - before
            last_slot, before = slot, latest if slot - 1 == last_slot else None
        latest = tally
        # It leaves the processor to the poll at first, and then reads often, in case it is not woken again in time.
        time.sleep(interval * max(0.6 - phase, 0.1))


def assert_polls_cost(device, interval, least, most, count):
    """That many in a row. A busy machine can push one poll into the next, and the count then starts again."""
    seen, deadline = [], time.monotonic() + 3 * PATIENCE
    for cost in poll_costs(device, interval):
        seen.append(cost)
        if sum(one is not None and least <= one <= most for one in seen[-count:]) == count:
            return
        assert time.monotonic() < deadline, seen
