"""What the tests of the physical layer share."""

import json

from simfw import Device, run

LANES = range(4)


def mstlink(device: Device, *arguments: str) -> dict:
    """Every value that it prints, by name."""
    sections = json.loads(run("mstlink", "-d", f"lid-{device.get('lid')}", "--json", *arguments))["result"]["output"]
    return {name: value for section in sections.values() for name, value in section.items()}


def assert_only_read(device: Device) -> None:
    assert [device.get(tally) for tally in ("set_mads", "clears", "chip_accesses")] == [0, 0, 0]
