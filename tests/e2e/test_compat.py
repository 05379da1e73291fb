"""--metrics.compat=node_exporter."""

from support.exporter import dump
from support.sysfs import MLX5_COUNTERS, STANDARD_COUNTERS, infiniband_port
from support.tools import NodeExporter

COMPAT = "--metrics.compat=node_exporter"


def test_it_adds_to_our_families_and_keeps_the_quirks(node):
    device = node.add(ports={1: infiniband_port(rate="40 Gb/sec (4X QDR)", state="1: DOWN", phys_state="2: Polling")})
    device.write_port(hw_counters={"lifespan": 1999, "roce_slow_restart": 5, "roce_slow_restart_trans": 6})
    metrics, plain = dump(node.flag, COMPAT), dump(node.flag)
    assert metrics.samples("hca_port_") == plain.samples("hca_port_") and not plain.samples("node_")
    assert metrics.get("node_infiniband_rate_bytes_per_second") == 5e9
    assert metrics.get("node_infiniband_lifespan_seconds") == 1
    assert metrics.get("node_infiniband_roce_slow_restart_used_total") == 5
    assert metrics.get("node_infiniband_roce_slow_restart_total") == 6


def test_all_64_families_appear_and_those_of_debians_node_exporter_agree(node):
    legacy = [f"port_{kind}cast_{way}_packets" for kind in ("uni", "multi") for way in ("rcv", "xmit")]
    legacy += [f"port_{way}_{kind}_64" for way in ("rcv", "xmit") for kind in ("data", "packets")]
    folders = dict(counters=[*STANDARD_COUNTERS, "port_rcv_discards"], counters_ext=legacy, hw_counters=MLX5_COUNTERS)
    numbers = iter(range(1000, 9999, 7))
    node.add().write_port(**{folder: {name: next(numbers) for name in names} for folder, names in folders.items()})
    ours = dump(node.flag, COMPAT).samples("node_infiniband_")
    with NodeExporter(node.sys) as peer:
        theirs = peer.scrape().samples("node_infiniband_")
    assert len(ours) == 64 and len(theirs) > 30
    assert {key: ours.get(key) for key in theirs} == theirs
