#!/usr/bin/python3
"""Writes the dashboards beside this file, or into the folder given. In queries, NODES stands for the chosen nodes."""

import json
import sys
from pathlib import Path

from grafana import Column, Json, Panel, dashboard, graph, row, stat, table, variable

NODES = 'job=~"$job", instance=~"$instance"'
PORT = "{{device}}:{{port}}"
TO_NODE = "/d/hca-node?${datasource:queryparam}&${__url_time_range}&var-instance="
LIKE = "cluster, job, node_class, board_id"

VERDICTS = {0: ("Healthy", "green"), 1: ("Warning", "orange"), 2: ("Critical", "red"), 3: ("Could not tell", "purple")}
RANKS = {4: VERDICTS[2], 3: VERDICTS[1], 2: VERDICTS[3], 1: ("Not scraped", "blue")}
STATES = {1: ("Down", "text"), 2: ("Init", "orange"), 3: ("Armed", "orange"), 4: ("Active", "green")}

JOB = variable("job", "label_values(hca_check_verdict, job)")
INSTANCES = 'label_values(hca_check_verdict{job=~"$job"}, instance)'
NODE = Column("instance", "Node", link=TO_NODE + "${__value.text:percentencode}")
DEVICE, PORT_NUMBER, BOARD = Column("device", "Device"), Column("port", "Port"), Column("board_id", "Board id")
SWITCH = [Column("switch", "Switch"), Column("switch_port", "Switch port")]
CABLE_CHECKS = "port_state|link_speed|link_width|link_flap|link_errors|signal|module|cabling|bond_members"
FINDING = [Column("check", "Check"), DEVICE, PORT_NUMBER, Column("A", "Status", words=VERDICTS)]


def worst_nodes(title: str, description: str, unit: str, record: str, width: int = 12) -> Panel:
    """The same ten nodes across the whole graph, where a plain topk would choose anew at each step."""
    series = f"instance:{record}{{NODES}}"
    query = f"{series} and topk(10, max_over_time({series}[$__range] @ end()))"
    return graph(title, f"{description} The ten nodes with the highest peaks.", unit, {"{{instance}}": query}, width,
                 link=TO_NODE + "${__field.labels.instance:percentencode}")


def rate(counter: str, selector: str = "NODES") -> str:
    return f"rate(hca_{counter}_total{{{selector}}}[$__rate_interval])"


def port_rates(counters: dict[str, str], selector: str = "NODES") -> dict[str, str]:
    return {f"{PORT} {legend}".strip(): rate(f"port_{counter}", selector) for legend, counter in counters.items()}


def fleet() -> Json:
    def nodes_with(verdict: int) -> str:
        return f"sum(hca_check_verdict{{NODES}} == bool {verdict})"

    ranked = " or ".join([*(f"{rank} * group by (instance) (hca_check_verdict{{NODES}} == {verdict})"
                            for rank, verdict in ((4, 2), (3, 1), (2, 3))), "group by (instance) (up{NODES} == 0)"])
    adapters = "device:hca_comparable:info{NODES}"
    versions = f"count by ({LIKE}, firmware) ({adapters})"
    cable_findings = (f'label_replace(check:hca_check_status:located{{NODES, check=~"{CABLE_CHECKS}", port!="", '
                      'state!="Init"}, "evidence", "$1", "check", "(.*)")')
    return dashboard("fleet", "Which node to drain and which cable to pull.", [JOB, variable("instance", INSTANCES)], [
        stat("Critical", "Nodes with a critical finding.", nodes_with(2), alarm="red"),
        stat("Warning", "Nodes whose worst finding is a warning.", nodes_with(1), alarm="orange"),
        stat("Could not tell", "Nodes that are starting or cannot read an adapter.", nodes_with(3),
             alarm="purple"),
        stat("Not scraped", "Exporters that do not answer.", "sum(1 - up{NODES})", alarm="blue"),
        stat("Healthy", "Nodes with no finding.", nodes_with(0), alarm="green"),
        stat("Active ports", "Ports that can carry traffic.", "sum(instance:hca_ports_active:count{NODES})"),
        table("Nodes that need attention", "The worst 200, worst first.", [f"topk(200, {ranked})"],
              [NODE, Column("A", "Verdict", words=RANKS)], width=8, descending="Verdict"),
        table("Findings", "The worst 200 failing checks, and where each port's cable goes.",
              ["topk(200, check:hca_check_status:located{NODES})"], [NODE, *FINDING, *SWITCH],
              width=16, descending="Status", empty="-"),
        table("Cable tickets", "Up to 200 reasons to look at a cable: a failing check, raw errors or falling light.",
              [f"topk(200, {cable_findings} or port_evidence:hca_suspect_cable:located{{NODES}})"],
              [NODE, DEVICE, PORT_NUMBER, *SWITCH, Column("cable_serial", "Cable serial"),
               Column("evidence", "Evidence")], width=24, empty="-"),
        graph("Nodes that are not healthy", "Many at once point to a switch or the subnet manager.", "short",
              {VERDICTS[verdict][0]: nodes_with(verdict) for verdict in (2, 1, 3)}),
        graph("Traffic", "Of all the chosen nodes.", "bps",
              {"Received": "8 * sum(instance:hca_port_receive_bytes:rate5m{NODES})",
               "Sent": "8 * sum(instance:hca_port_transmit_bytes:rate5m{NODES})"}),
        row("Links and adapters"),
        worst_nodes("Link losses", "Times a second that a link went down.", "cps", "hca_port_link_losses:rate5m"),
        worst_nodes("Symbol errors", "A steady rate is a bad cable.", "cps", "hca_port_symbol_errors:rate5m"),
        worst_nodes("Uncorrectable FEC blocks", "Each loses data, except on InfiniBand from HDR on, which resends it.",
                    "cps", "hca_port_uncorrectable_blocks:rate5m"),
        worst_nodes("Temperature", "Of the hottest sensor.", "celsius", "hca_device_temperature_celsius:max"),
        worst_nodes("Transport retries exceeded", "Connections that gave up, often because their far end died.", "cps",
                    "hca_port_hw_req_transport_retries_exceeded:rate5m", 8),
        worst_nodes("Firmware crashes", "Within an hour, recovered or not.", "short",
                    "hca_device_firmware_crashes:increase1h", 8),
        worst_nodes("Correctable PCIe errors", "A steady rate is a badly seated card or riser.", "cps",
                    "hca_pcie_correctable_errors:rate5m", 8),
        row("Differences among like nodes"),
        table("Slower than their peers", "Against the median of the same adapter in five or more like nodes.",
              ["bottomk(200, device_measure:hca_speed:ratio_to_peers{NODES} < 0.95)"],
              [NODE, DEVICE, PORT_NUMBER, Column("measure", "Measure"), Column("A", "Of median", "percentunit")],
              empty="-"),
        table("Worst links by raw errors", "Against the median of five or more cables of one part number and speed.",
              ["topk(20, port:hca_raw_error_ratio:to_peers{NODES})"],
              [NODE, DEVICE, PORT_NUMBER, Column("A", "Times the median")], descending="Times the median", empty="-"),
        table("Unusual firmware", "Up to 200 adapters that lack the most common version for their board id.",
              [f"topk(200, {adapters} unless on ({LIKE}, firmware) topk by ({LIKE}) (1, {versions}))"],
              [NODE, DEVICE, BOARD, Column("firmware", "Firmware")]),
        table("Firmware versions", "Physical adapters on each version.",
              [f"count by (board_id, firmware) ({adapters})"],
              [BOARD, Column("firmware", "Firmware"), Column("A", "Adapters")], descending="Adapters"),
        table("Driver versions", "Nodes on each loaded driver.", ["count by (stack, version) (hca_driver_info{NODES})"],
              [Column("stack", "Stack"), Column("version", "Version"), Column("A", "Nodes")], descending="Nodes"),
    ])


def node() -> Json:
    def per_port(metric: str, labels: str = "") -> str:
        return f"max by (device, port{labels}) (hca_port_{metric}{{NODES}})"

    def traffic(direction: str) -> dict[str, str]:
        return {PORT: "8 * " + rate(f"port_{direction}_bytes")}

    def counts(counters: dict[str, str]) -> dict[str, str]:
        return {legend: query.replace("rate(", "increase(") for legend, query in port_rates(counters).items()}

    return dashboard("node", "One node's adapters.", [JOB, variable("instance", INSTANCES, many=False)], [
        stat("Verdict", "The node's worst finding.", "max(hca_check_verdict{NODES})", words=VERDICTS),
        stat("Adapters", "RDMA devices, virtual ones included.", "count(hca_device_info{NODES})"),
        stat("Active ports", "Ports that can carry traffic.", "sum(hca_port_state{NODES} == bool 4)"),
        stat("Receiving", "On all ports.", "8 * sum(instance:hca_port_receive_bytes:rate5m{NODES})", "bps"),
        stat("Sending", "On all ports.", "8 * sum(instance:hca_port_transmit_bytes:rate5m{NODES})", "bps"),
        stat("Failing collectors", "Their metrics are missing.", "sum(1 - hca_collector_success{NODES})",
             alarm="orange"),
        table("Findings", "'hca_exporter check' on the node, or its status page, explains each.",
              ["hca_check_status{NODES} > 0"], FINDING, descending="Status", empty="-"),
        graph("Checks over time", "The worst status of each check: 0 healthy, 1 warning, 2 critical.", "none",
              {"{{check}}": "max by (check) (hca_check_status{NODES})"}),
        table("Ports", "Best is what both ends of the cable support. It and the switch need management access.",
              [per_port("state"), "8 * " + per_port("rate_bytes_per_second"),
               "8 * " + per_port("best_rate_bytes_per_second"), per_port("lanes"),
               per_port("info", ", link_layer, speed"),
               "max by (device, port, switch, switch_port) (hca_cable_info{NODES})"],
              [DEVICE, PORT_NUMBER, Column("A", "State", words=STATES), Column("link_layer", "Link layer"),
               Column("speed", "Speed"), Column("D", "Lanes"), Column("B", "Rate", "bps"), Column("C", "Best", "bps"),
               *SWITCH], width=24, empty="-"),
        row("Traffic"),
        graph("Received", "By port.", "bps", traffic("receive")),
        graph("Sent", "By port.", "bps", traffic("transmit")),
        graph("Link rate", "A step down after a gap is a link that trained low.", "bps",
              {PORT: "8 * hca_port_rate_bytes_per_second{NODES}"}),
        graph("Loopback bandwidth", "Needs --collector.probe. It tests the adapter and PCIe, not the cable.", "bps",
              {PORT: "8 * hca_probe_bandwidth_bytes_per_second{NODES}"}),
        row("Errors"),
        graph("Link losses and recoveries", "Counted, so that those between scrapes show too.", "short",
              counts({"down": "link_downed", "carrier": "carrier_losses", "recovered": "link_error_recoveries"}), 8),
        graph("InfiniBand errors", "On the cable into this port.", "cps",
              port_rates({"symbol": "symbol_errors", "receive": "receive_errors",
                          "FEC": "fec_uncorrectable_blocks"}), 8),
        graph("Ethernet errors", "On the cable into this port.", "cps",
              port_rates({"symbol": "ethernet_symbol_errors", "CRC": "ethernet_crc_errors",
                          "FEC": "ethernet_fec_uncorrectable_blocks"}), 8),
        row("Adapters"),
        table("Adapters", "PCIe is the narrowest link between the adapter and the root.",
              ["max by (device, driver, board_id, firmware, pci_address, numa_node) (hca_device_info{NODES})",
               "8 * max by (device) (hca_pcie_path_rate_bytes_per_second{NODES})"],
              [DEVICE, Column("driver", "Driver"), BOARD, Column("firmware", "Firmware"),
               Column("pci_address", "PCI address"), Column("numa_node", "NUMA node"), Column("B", "PCIe", "bps")],
              width=24, empty="-"),
        graph("Temperature", "The adapters' own sensors.", "celsius",
              {"{{device}} {{sensor}}": "hca_device_temperature_celsius{NODES}"}, 8),
        graph("PCIe errors", "As reported by AER.", "cps", {"{{device}} {{severity}}": rate("pcie_errors")}, 8),
        graph("Optical power received", "The weakest lane of each port.", "watt",
              {PORT: "min by (device, port) (hca_port_module_receive_power_watts{NODES})"}, 8),
        graph("Raw error ratio", "Bits that arrived wrong, before correction.", "sci",
              {PORT: "max by (device, port) (hca_port_raw_error_ratio{NODES})"}, 8),
        graph("Open verbs objects", "Growth that outlasts jobs is a leak.", "short",
              {"{{resource}}": "sum by (resource) (hca_device_resources{NODES})"}, 8),
        graph("Poll time", "Each collector on its slowest device. Slow firmware shows here first.", "s",
              {"{{collector}}": "max by (collector) (hca_collector_duration_seconds{NODES})"}, 8),
    ])


def congestion() -> Json:
    one = 'NODES, instance="$node"'
    wait = "Ticks a second in which a port had data and no credit. A tick's length depends on the adapter."
    choices = [JOB, variable("instance", INSTANCES),
               variable("node", "label_values(hca_check_verdict{NODES}, instance)", many=False)]
    return dashboard("congestion", "Who waits, and who makes others wait.", choices, [
        row("Worst nodes"),
        worst_nodes("Busiest port", "Traffic sent, as a share of the link's rate.", "percentunit",
                    "hca_port_transmit_utilisation:max_rate5m", 8),
        worst_nodes("Transmit wait", wait, "cps", "hca_port_transmit_wait:max_rate5m", 8),
        worst_nodes("Transmit discards", "Packets dropped by a congested or down port.", "pps",
                    "hca_port_transmit_discards:rate5m", 8),
        worst_nodes("Paused by the switch", "Share of the time, on the worst port and priority: the victims.",
                    "percentunit", "hca_port_pause_received_seconds:max_rate5m"),
        worst_nodes("Pausing the switch", "Share of the time, on the worst port and priority: the causes.",
                    "percentunit", "hca_port_pause_transmitted_seconds:max_rate5m"),
        worst_nodes("CNPs sent", "Receivers of traffic that met congestion.", "pps", "hca_port_hw_np_cnp_sent:rate5m"),
        worst_nodes("CNPs handled", "Senders that were told to slow down.", "pps", "hca_port_hw_rp_cnp_handled:rate5m"),
        worst_nodes("Retransmits after a gap", "The receiver reported a missing packet.", "cps",
                    "hca_port_hw_packet_seq_err:rate5m"),
        worst_nodes("Retransmits after a timeout", "No acknowledgement came.", "cps",
                    "hca_port_hw_local_ack_timeout_err:rate5m"),
        row("Ports of $node"),
        graph("Transmit wait by port", wait, "cps", port_rates({"": "transmit_wait"}, one)),
        graph("Drops", "No buffer means that the application posted no receive in time.", "pps",
              port_rates({"transmit": "transmit_discards", "receive": "ethernet_receive_discards",
                          "no buffer": "hw_out_of_buffer"}, one)),
        graph("Time paused", "Priority flow control, as a share of the time.", "percentunit",
              port_rates({"priority {{priority}} paused": "pause_received_seconds",
                          "priority {{priority}} pausing": "pause_transmitted_seconds"}, one)),
        graph("Pause frames", "Not every driver gives the time paused.", "pps",
              port_rates({"priority {{priority}} received": "pause_received_frames",
                          "priority {{priority}} sent": "pause_transmitted_frames"}, one)),
        graph("ECN and CNPs", "A receiver answers marked packets with congestion notification packets.", "pps",
              port_rates({"marked": "hw_np_ecn_marked_roce_packets", "sent": "hw_np_cnp_sent",
                          "handled": "hw_rp_cnp_handled"}, one)),
        graph("Retransmits", "By cause.", "cps",
              port_rates({"gap": "hw_packet_seq_err", "timeout": "hw_local_ack_timeout_err",
                          "adaptive": "hw_roce_adp_retrans"}, one)),
    ])


def main() -> None:
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent
    for make in (fleet, node, congestion):
        text = json.dumps(make(), indent=1).replace("NODES", json.dumps(NODES)[1:-1])
        (folder / f"{make.__name__}.json").write_text(text + "\n")


if __name__ == "__main__":
    main()
