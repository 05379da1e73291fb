"""Each counter of the performance agent: its control in the simulator, its field in perfquery, and its series."""


def _rows(text):
    return [tuple(line.split()) for line in text.strip().splitlines()]


TRAFFIC = _rows("""
    port_xmit_data                   PortXmitData                    transmit_bytes
    port_rcv_data                    PortRcvData                     receive_bytes
    port_xmit_packets                PortXmitPkts                    transmit_packets
    port_rcv_packets                 PortRcvPkts                     receive_packets""")
CAST = _rows("""
    unicast_xmit_packets             PortUnicastXmitPkts             transmit_unicast_packets
    unicast_rcv_packets              PortUnicastRcvPkts              receive_unicast_packets
    multicast_xmit_packets           PortMulticastXmitPkts           transmit_multicast_packets
    multicast_rcv_packets            PortMulticastRcvPkts            receive_multicast_packets""")
ERRORS = _rows("""
    symbol_error                     SymbolErrorCounter              symbol_errors
    link_error_recovery              LinkErrorRecoveryCounter        link_error_recoveries
    link_downed                      LinkDownedCounter               link_downed
    port_rcv_errors                  PortRcvErrors                   receive_errors
    port_rcv_remote_physical_errors  PortRcvRemotePhysicalErrors     receive_remote_physical_errors
    port_rcv_switch_relay_errors     PortRcvSwitchRelayErrors        receive_switch_relay_errors
    port_xmit_discards               PortXmitDiscards                transmit_discards
    port_xmit_constraint_errors      PortXmitConstraintErrors        transmit_constraint_errors
    port_rcv_constraint_errors       PortRcvConstraintErrors         receive_constraint_errors
    local_link_integrity_errors      LocalLinkIntegrityErrors        local_link_integrity_errors
    excessive_buffer_overrun_errors  ExcessiveBufferOverrunErrors    excessive_buffer_overrun_errors
    VL15_dropped                     VL15Dropped                     vl15_dropped
    port_xmit_wait                   PortXmitWait                    transmit_wait""")
RECEIVE_DETAILS = _rows("""
    local_physical_errors            PortLocalPhysicalErrors         local_physical
    malformed_packet_errors          PortMalformedPktErrors          malformed_packet
    buffer_overrun_errors            PortBufferOverrunErrors         buffer_overrun
    dlid_mapping_errors              PortDLIDMappingErrors           dlid_mapping
    vl_mapping_errors                PortVLMappingErrors             vl_mapping
    looping_errors                   PortLoopingErrors               looping""")
DISCARD_DETAILS = _rows("""
    inactive_discards                PortInactiveDiscards            inactive
    neighbor_mtu_discards            PortNeighborMTUDiscards         neighbor_mtu
    switch_lifetime_discards         PortSwLifetimeLimitDiscards     switch_lifetime
    hoq_lifetime_discards            PortSwHOQLifetimeLimitDiscards  hoq_lifetime""")


def distinct(rows, first):
    """A different value for each control."""
    return {control: first + place for place, (control, _, _) in enumerate(rows)}


def printed(fields, rows):
    """What perfquery printed, by the names of our series. Its data counters are in words."""
    return {name: int(fields[field]) * (4 if name.endswith("bytes") else 1) for _, field, name in rows}


def exported(metrics, rows, **labels):
    return {name: metrics.get(f"hca_port_{name}_total", **labels) for _, _, name in rows}
