/* Traffic under one name for every vendor, and the standard error counters. */
#include "collectors/collector.h"
#include "lib/port_counters.h"

enum { SATURATED = PORT_COUNTERS };

#define STANDARD(name, help)                                                                                 \
    {                                                                                                        \
        PER_PORT, COUNTER, "hca_port_" name "_total", help                                                   \
    }

static const struct family families[] = {
    [RECEIVE_DATA] = STANDARD("receive_bytes", "Bytes received."),
    [TRANSMIT_DATA] = STANDARD("transmit_bytes", "Bytes sent."),
    [RECEIVE_PACKETS] = STANDARD("receive_packets", "Packets received."),
    [TRANSMIT_PACKETS] = STANDARD("transmit_packets", "Packets sent."),
    [RECEIVE_UNICAST] = STANDARD("receive_unicast_packets", "Unicast packets received."),
    [TRANSMIT_UNICAST] = STANDARD("transmit_unicast_packets", "Unicast packets sent."),
    [RECEIVE_MULTICAST] = STANDARD("receive_multicast_packets", "Multicast packets received."),
    [TRANSMIT_MULTICAST] = STANDARD("transmit_multicast_packets", "Multicast packets sent."),
    [SYMBOL_ERRORS] = STANDARD("symbol_errors", "Minor errors on the physical lanes."),
    [LINK_RECOVERIES] =
        STANDARD("link_error_recoveries", "Times that the link retrained without going down."),
    [LINK_DOWNED] = STANDARD("link_downed", "Times that the link went down."),
    [RECEIVE_ERRORS] = STANDARD("receive_errors", "Packets received with an error."),
    [REMOTE_PHYSICAL_ERRORS] =
        STANDARD("receive_remote_physical_errors", "Packets that an earlier hop had marked as bad."),
    [SWITCH_RELAY_ERRORS] = STANDARD("receive_switch_relay_errors", "Packets that could not be forwarded."),
    [TRANSMIT_DISCARDS] =
        STANDARD("transmit_discards", "Packets not sent because the port was down or congested."),
    [TRANSMIT_CONSTRAINT_ERRORS] = STANDARD("transmit_constraint_errors",
                                            "Packets not sent because of a partition or raw-packet filter."),
    [RECEIVE_CONSTRAINT_ERRORS] =
        STANDARD("receive_constraint_errors", "Packets dropped because of a partition or raw-packet filter."),
    [LINK_INTEGRITY_ERRORS] =
        STANDARD("local_link_integrity_errors", "Times that physical errors passed the link's threshold."),
    [BUFFER_OVERRUNS] = STANDARD("excessive_buffer_overrun_errors",
                                 "Times that receive buffers overran for several periods."),
    [VL15_DROPPED] = STANDARD("vl15_dropped", "Subnet management packets dropped for lack of buffers."),
    [TRANSMIT_WAIT] = STANDARD("transmit_wait", "Ticks in which the port had data and could send none."),
    [RECEIVE_DISCARDS] = STANDARD("receive_discards", "Received packets that were discarded."),
    [SATURATED] = {PER_PORT,
                   GAUGE,
                   "hca_port_saturated",
                   "1 while a narrow counter is stuck at its ceiling, and so blind.",
                   {"counter"}},
};

struct port_state {
    struct counter totals[PORT_COUNTERS];
};

static void collect_from_sysfs(struct collection *c, struct port *port, enum port_counter which)
{
    const struct port_counter_file *file = &port_counter_files[which];
    struct counter *counter = &((struct port_state *)c->port_state)->totals[which];
    uint64_t reading;
    unsigned bits;

    int r = port_read_counter(port, which, &reading, &bits);
    bool expected = counter->started || (r == -ENOENT && !file->optional && port->counters.error == 0);
    if (!(expected ? got(c, r, file->name) : got_optional(c, r, file->name)))
        return;

    /* Narrow counters stick at their ceiling, except that bnxt_re masks them. */
    bool narrow = bits < 64, wraps = narrow && port->device->vendor == VENDOR_BNXT;
    bool saturated = narrow && !wraps && reading == (UINT64_C(1) << bits) - 1;
    uint64_t total = counter_update(counter, reading, wraps ? bits : NEVER_WRAPS);
    uint64_t unit = which == RECEIVE_DATA || which == TRANSMIT_DATA ? port_data_unit(port) : 1;

    emit(c, &families[which],
         total <= UINT64_MAX / unit ? COUNT(total * unit) : REAL((double)total * (double)unit), NULL);
    if (narrow && !wraps)
        emit(c, &families[SATURATED], COUNT(saturated), LABELS(file->name));
    if (which == LINK_DOWNED && !saturated && port_link_layer(port) == LAYER_INFINIBAND)
        port_note_link_downs(port, total);
}

static void collect_port(struct collection *c, struct port *port)
{
    size_t wanted = c->device->is_virtual && !full_virtual_functions ? TRAFFIC_TOTALS : PORT_COUNTERS;

    if (device_is_subdevice(c->device))
        return;
    for (enum port_counter which = 0; which < wanted; which++) {
        uint64_t total;

        if (!driver_counts_traffic(port, which))
            collect_from_sysfs(c, port, which);
        else if (got_optional(c, port_read_driver_traffic(port, which, &total), "the driver's traffic count"))
            emit(c, &families[which], COUNT(total), NULL);
    }
}

const struct collector counters_collector = {
    .name = "counters",
    .help = "Traffic and the standard error counters of each port",
    .scope = SCOPE_DEVICE,
    .on_virtual_functions = true,
    FAMILIES(families),
    .port_state_size = sizeof(struct port_state),
    .collect_port = collect_port,
};
