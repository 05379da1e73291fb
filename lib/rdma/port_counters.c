#include "lib/rdma/port_counters.h"

#include <errno.h>

#include "lib/rdma/device.h"

const struct port_counter_file port_counter_files[PORT_COUNTERS] = {
    [RECEIVE_DATA] = {"port_rcv_data", 32, false, "port_rcv_data_64"},
    [TRANSMIT_DATA] = {"port_xmit_data", 32, false, "port_xmit_data_64"},
    [RECEIVE_PACKETS] = {"port_rcv_packets", 32, false, "port_rcv_packets_64"},
    [TRANSMIT_PACKETS] = {"port_xmit_packets", 32, false, "port_xmit_packets_64"},
    [RECEIVE_UNICAST] = {"unicast_rcv_packets", 64, true, "port_unicast_rcv_packets"},
    [TRANSMIT_UNICAST] = {"unicast_xmit_packets", 64, true, "port_unicast_xmit_packets"},
    [RECEIVE_MULTICAST] = {"multicast_rcv_packets", 64, true, "port_multicast_rcv_packets"},
    [TRANSMIT_MULTICAST] = {"multicast_xmit_packets", 64, true, "port_multicast_xmit_packets"},
    [SYMBOL_ERRORS] = {"symbol_error", 16},
    [LINK_RECOVERIES] = {"link_error_recovery", 8},
    [LINK_DOWNED] = {"link_downed", 8},
    [RECEIVE_ERRORS] = {"port_rcv_errors", 16},
    [REMOTE_PHYSICAL_ERRORS] = {"port_rcv_remote_physical_errors", 16},
    [SWITCH_RELAY_ERRORS] = {"port_rcv_switch_relay_errors", 16},
    [TRANSMIT_DISCARDS] = {"port_xmit_discards", 16},
    [TRANSMIT_CONSTRAINT_ERRORS] = {"port_xmit_constraint_errors", 8},
    [RECEIVE_CONSTRAINT_ERRORS] = {"port_rcv_constraint_errors", 8},
    [LINK_INTEGRITY_ERRORS] = {"local_link_integrity_errors", 4},
    [BUFFER_OVERRUNS] = {"excessive_buffer_overrun_errors", 4},
    [VL15_DROPPED] = {"VL15_dropped", 16},
    [TRANSMIT_WAIT] = {"port_xmit_wait", 32, true},
    [RECEIVE_DISCARDS] = {"port_rcv_discards", 64, true},
};

/* Every driver with the folder has all its files. Those that it never fills read 0, as on a clean link. */
static bool is_filled(struct port *port, enum port_counter counter)
{
    const struct device *device = port->device;

    if (port_repeats_counters(port) || device->traits->unfilled_counters & COUNTER_BIT(counter))
        return false;
    return !(device->traits->unfilled_off_fabric & COUNTER_BIT(counter) &&
             (device->is_virtual || port_link_layer(port) == LAYER_ETHERNET));
}

static int read_unless_refused(struct port *port, enum port_counter counter, uint64_t *ret)
{
    struct refusal *refusal = &port->memory.counter_refusals[counter];
    const struct rounds *rounds = &port->device->rounds;
    int r = folder_update(&port->counters);

    /* A device that is made anew has a new folder. */
    if (r == 0)
        r = refusal_check(refusal, rounds, port->memory.changes + (uint64_t)port->counters.changed.tv_sec);
    if (r < 0)
        return r;
    return refusal_record(refusal, rounds, folder_read_u64(&port->counters, port_counter_files[counter].name, ret));
}

int port_read_counter(struct port *port, enum port_counter counter, uint64_t *ret, unsigned *ret_bits)
{
    const struct port_counter_file *file = &port_counter_files[counter];

    if (!is_filled(port, counter))
        return -EOPNOTSUPP;
    *ret_bits = 64;
    if (file->ext_name && folder_has(&port->counters_ext, file->ext_name))
        return folder_read_u64(&port->counters_ext, file->ext_name, ret);

    int r = read_unless_refused(port, counter, ret);
    if (r < 0)
        return r;
    /* The unicast files come with 64-bit traffic counters; without them, only a large value tells. */
    bool is_wide = counter < TRAFFIC_TOTALS && folder_has(&port->counters, port_counter_files[RECEIVE_UNICAST].name);
    if (!is_wide && file->bits < 64 && *ret >> file->bits == 0)
        *ret_bits = file->bits;
    return 0;
}

unsigned port_data_unit(const struct port *port)
{
    /* Whatever the link's width. */
    return port->device->traits->counts_flits ? 8 : 4;
}

/* Drivers are known by their counters' names, which a recording has too. A total is the sum of its parts. */
#define PARTS 2
static const char *const driver_traffic[][TRAFFIC_TOTALS][PARTS] = {
    /* efa and bnxt_re, with mana's packets below */
    {{"rx_bytes"}, {"tx_bytes"}, {"rx_pkts"}, {"tx_pkts"}},
    {{NULL}, {NULL}, {"rx_packets"}, {"tx_packets"}},
    /* irdma and i40iw, whose multicast counters are included in these, as in the IP MIB */
    {{"ip4InOctets", "ip6InOctets"},
     {"ip4OutOctets", "ip6OutOctets"},
     {"ip4InPkts", "ip6InPkts"},
     {"ip4OutPkts", "ip6OutPkts"}},
    /* ionic */
    {{"rx_rdma_ucast_bytes", "rx_rdma_mcast_bytes"},
     {"tx_rdma_ucast_bytes", "tx_rdma_mcast_bytes"},
     {"rx_rdma_ucast_pkts", "rx_rdma_mcast_pkts"},
     {"tx_rdma_ucast_pkts", "tx_rdma_mcast_pkts"}},
    /* erdma, inbox and the vendor's */
    {{"rx_bytes_cnt"}, {"tx_bytes_cnt"}, {"rx_packets_cnt"}, {"tx_packets_cnt"}},
    {{"hw_rx_bytes_cnt"}, {"hw_tx_bytes_cnt"}, {"hw_rx_packets_cnt"}, {"hw_tx_packets_cnt"}},
    /* rxe, which counts no bytes */
    {{NULL}, {NULL}, {"rcvd_pkts"}, {"sent_pkts"}},
};

static const char *const *find_parts(struct port *port, enum port_counter counter)
{
    struct driver_counters *set = &port->driver_counters;

    if (counter >= TRAFFIC_TOTALS || port->device->traits->narrow_driver_counters)
        return NULL;
    FOREACH (row, driver_traffic) {
        const char *const *parts = (*row)[counter];

        if (parts[0] && (folder_has(&set->files, parts[0]) || driver_counter_find(set, parts[0])))
            return parts;
    }
    return NULL;
}

bool driver_counts_traffic(struct port *port, enum port_counter counter)
{
    return find_parts(port, counter);
}

int port_read_driver_traffic(struct port *port, enum port_counter counter, uint64_t *ret)
{
    const char *const *parts = find_parts(port, counter);
    int r = parts ? port_read_driver_counters(port) : -ENOENT;
    uint64_t total = 0;

    for (size_t i = 0; r == 0 && i < PARTS && parts[i]; i++) {
        const struct driver_counter *part = driver_counter_find(&port->driver_counters, parts[i]);

        if (part) {
            r = part->error;
            total += part->value;
        }
    }
    if (r == 0)
        *ret = total;
    return r;
}
