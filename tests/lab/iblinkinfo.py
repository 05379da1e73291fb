"""What iblinkinfo and smpquery say of a link, and what the exporter says, in one form."""

import re
from typing import NamedTuple

from simfw import fields, run

SPEEDS = {"2.5": "SDR", "5.0": "DDR", "10.0": "QDR", "14.0625": "FDR", "25.78125": "EDR", "53.125": "HDR",
          "106.25": "NDR"}
LANE_BYTES = {"SDR": 2.5e8, "DDR": 5e8, "QDR": 1e9, "FDR10": 1.25e9, "FDR": 14.0625e9 * 64 / 66 / 8, "EDR": 3.125e9,
              "HDR": 6.25e9, "NDR": 12.5e9, "XDR": 25e9}


class Mode(NamedTuple):
    lanes: int
    speed: str


def link_line(*options, node="HCA"):
    """The adapter's own line, which the tool prints as "guid name lid port ==(…)==> guid lid port name (hint)"."""
    return next(line for line in run("iblinkinfo", "--line", *options).splitlines() if node in line.split("==")[0])


def best_and_peer(line):
    _, active, rest = line.split("==")
    guid, port, name, hint = re.fullmatch(r'>\s+(\w+)\s+\d+\s+(\d+)\[.*?\] "(.*)" \((.*)\)\s*', rest).groups()

    def mode(text):
        lanes, speed = re.search(r"(\d+)X", text), re.search(r"([\d.]+) Gbps", text)
        return lanes and int(lanes[1]), "FDR10" if "FDR10" in text else speed and SPEEDS[speed[1]]

    best = Mode(*(could or now for could, now in zip(mode(hint), mode(active))))
    return best, {"peer_guid": guid, "peer_port": port, "peer_description": name}


def enabled_by_smpquery(peer_port, *options):
    ends = [fields("smpquery", *options, "-D", "pi", *target) for target in (["0", "1"], ["0,1", peer_port])]
    lanes, speeds = (
        set.intersection(*(set(re.findall(pattern, " ".join(end.get(name, "") for name in names))) for end in ends))
        for pattern, names in [(r"(\d+)X", ["LinkWidthEnabled"]),
                               (r"([\d.]+) Gbps", ["LinkSpeedEnabled", "LinkSpeedExtEnabled"])])
    return Mode(max(map(int, lanes)), SPEEDS[max(speeds, key=float)])


def exported_mode(metrics, kind, **labels):
    """`kind` is best or enabled. Also checks that the rate is that of the mode."""
    mode = Mode(metrics.get(f"hca_port_{kind}_lanes", **labels),
                metrics.labels("hca_port_capability_info", **labels)[f"{kind}_speed"])
    rate = metrics.get(f"hca_port_{kind}_rate_bytes_per_second", **labels)
    assert abs(rate - mode.lanes * LANE_BYTES[mode.speed]) < 1
    return mode
