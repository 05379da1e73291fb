"""Firmware commands per port and minute with the default collectors, counted by the simulator. Runs in the lab."""

import collections
import sys
import time
from typing import Any

import simfw
from bench.measure import print_table
from support.exporter import Daemon
from support.tools import NodeExporter

SETTLING_SECONDS = 45
MINUTES = 2
SCRAPES_PER_MINUTE = 4

BUSY = {"xmit_rate": 10**9, "rcv_rate": 10**9}
INFINIBAND = {"extended_errors": 1, "details": 1, "fec_counters": 1, "fec_mode": 2, "module": 2}
ROCE = {"ethernet": 1, "module": 2}
WITHOUT_UMAD = "InfiniBand without umad"
PORTS: dict[str, dict[str, Any]] = {
    "Busy InfiniBand": {**INFINIBAND, **BUSY},
    "Idle InfiniBand": INFINIBAND,
    "Busy RoCE": {**ROCE, **BUSY},
    "Idle RoCE": ROCE,
    WITHOUT_UMAD: {**INFINIBAND, **BUSY},
}


def plug_cards() -> dict[str, simfw.Device]:
    simfw.load(0)
    cards = {title: simfw.Device(index).plug(**controls) for index, (title, controls) in enumerate(PORTS.items())}
    for title, card in cards.items():
        if "ethernet" in PORTS[title]:
            simfw.run("ip", "link", "set", card.netdev, "up")
    return cards


def commands_so_far(card: simfw.Device) -> collections.Counter[str]:
    """By opcode and register. Gets that reach the port's own agents through the link layer have neither."""
    kinds = collections.Counter({f"{code:#x} {reg:#x}": number for (code, reg), number in card.seen().items()})
    kinds["Gets by LID"] = card.get("commands") - sum(kinds.values())
    return kinds


def count(cards: dict[str, simfw.Device]) -> dict[str, dict[str, float]]:
    before = {title: commands_so_far(card) for title, card in cards.items()}
    time.sleep(60 * MINUTES)
    return {title: {kind: number / MINUTES for kind, number in (commands_so_far(card) - before[title]).items()}
            for title, card in cards.items()}


def main() -> None:
    cards = plug_cards()
    apart = f"^{cards[WITHOUT_UMAD].name}$"
    with Daemon(f"--device.exclude={apart}", interval="5s"), \
            Daemon(f"--device.include={apart}", "--no-umad", interval="5s"):
        # The count begins and ends half-way between two polls.
        time.sleep(SETTLING_SECONDS + (2.5 - time.time()) % 5)
        ours = count(cards)
    columns = {title: {"hca_exporter": f"{sum(kinds.values()):g}"} for title, kinds in ours.items()}
    with NodeExporter("/sys") as peer:
        before = {title: card.get("commands") for title, card in cards.items()}
        peer.scrape()
        for title, card in cards.items():
            columns[title]["node_exporter"] = str(SCRAPES_PER_MINUTE * (card.get("commands") - before[title]))
    print_table("Firmware commands per minute", columns)
    if "--by-command" in sys.argv:
        kinds = sorted({kind for own in ours.values() for kind in own})
        print_table("Opcode and register", {title: {kind: f"{own.get(kind, 0):g}" for kind in kinds}
                                            for title, own in ours.items()})


if __name__ == "__main__":
    main()
