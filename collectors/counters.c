/* Traffic under one name for every vendor, and the standard error counters. */
#include "collectors/counter_sources.h"

enum { SATURATED = PORT_COUNTERS, SOURCE_INFO };

#define STANDARD(name, help)                                                                                           \
    {                                                                                                                  \
        PER_PORT, COUNTER, "hca_port_" name "_total", help                                                             \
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
    [LINK_RECOVERIES] = STANDARD("link_error_recoveries", "Times that the link retrained without going down."),
    [LINK_DOWNED] = STANDARD("link_downed", "Times that the link went down."),
    [RECEIVE_ERRORS] = STANDARD("receive_errors", "Packets received with an error."),
    [REMOTE_PHYSICAL_ERRORS] =
        STANDARD("receive_remote_physical_errors", "Packets that an earlier hop had marked as bad."),
    [SWITCH_RELAY_ERRORS] = STANDARD("receive_switch_relay_errors", "Packets that could not be forwarded."),
    [TRANSMIT_DISCARDS] = STANDARD("transmit_discards", "Packets not sent because the port was down or congested."),
    [TRANSMIT_CONSTRAINT_ERRORS] =
        STANDARD("transmit_constraint_errors", "Packets not sent because of a partition or raw-packet filter."),
    [RECEIVE_CONSTRAINT_ERRORS] =
        STANDARD("receive_constraint_errors", "Packets dropped because of a partition or raw-packet filter."),
    [LINK_INTEGRITY_ERRORS] =
        STANDARD("local_link_integrity_errors", "Times that physical errors passed the link's threshold."),
    [BUFFER_OVERRUNS] =
        STANDARD("excessive_buffer_overrun_errors", "Times that receive buffers overran for several periods."),
    [VL15_DROPPED] = STANDARD("vl15_dropped", "Subnet management packets dropped for lack of buffers."),
    [TRANSMIT_WAIT] = STANDARD("transmit_wait", "Ticks in which the port had data and could send none."),
    [RECEIVE_DISCARDS] = STANDARD("receive_discards", "Received packets that were discarded."),
    [SATURATED] = {PER_PORT,
                   GAUGE,
                   "hca_port_saturated",
                   "1 while a narrow counter is stuck at its ceiling, and so blind.",
                   {"counter"}},
    [SOURCE_INFO] = {PER_PORT,
                     GAUGE,
                     "hca_port_source_info",
                     "Where the port's traffic and error counters come from: pma, sysfs or driver.",
                     {"traffic", "errors"}},
};

SHARE_FAMILY(hca_port_receive_bytes_total, RECEIVE_DATA);
SHARE_FAMILY(hca_port_transmit_bytes_total, TRANSMIT_DATA);
SHARE_FAMILY(hca_port_symbol_errors_total, SYMBOL_ERRORS);
SHARE_FAMILY(hca_port_link_error_recoveries_total, LINK_RECOVERIES);
SHARE_FAMILY(hca_port_link_downed_total, LINK_DOWNED);
SHARE_FAMILY(hca_port_receive_errors_total, RECEIVE_ERRORS);
SHARE_FAMILY(hca_port_local_link_integrity_errors_total, LINK_INTEGRITY_ERRORS);
SHARE_FAMILY(hca_port_transmit_wait_total, TRANSMIT_WAIT);
SHARE_FAMILY(hca_port_saturated, SATURATED);

static const char *const source_names[] = {[FROM_PMA] = "pma", [FROM_SYSFS] = "sysfs", [FROM_DRIVER] = "driver"};

static bool is_shown(const struct port_counts *state, enum port_counter which)
{
    return state->counts[which].source != NO_SOURCE && !(is_traffic(which) && state->traffic_is_stale);
}

static enum frequency frequency_in_sysfs(struct port *port, enum port_counter which)
{
    const struct vendor_traits *traits = port->device->traits;
    bool is_infiniband = port_link_layer(port) == LAYER_INFINIBAND;

    /* A flap between two polls shows nowhere else, and the driver's own counters all come in one request. */
    if ((which == LINK_DOWNED && is_infiniband) || driver_counts_traffic(port, which))
        return EACH_POLL;
    if (port_status(port)->state == PORT_DOWN)
        return RARELY;
    if (!is_traffic(which))
        return !is_infiniband && traits->errors_are_infinibands ? RARELY : OFTEN;
    if (BYTES & COUNTER_BIT(which) || traits->narrow_counters_wrap)
        return EACH_POLL;
    return which < TRAFFIC_TOTALS ? OFTEN : RARELY;
}

/* Shares the counters out among the parts, by where each comes from in this poll. */
static void assign_frequencies(struct collection *c, struct port *port)
{
    struct port_counts *state = c->port_state;
    enum port_counter end = c->device->is_virtual && !full_virtual_functions ? TRAFFIC_TOTALS : PORT_COUNTERS;

    for (enum port_counter which = 0; which < end; which++) {
        bool is_agents = is_traffic(which) ? state->traffic == FROM_PMA : state->has_agent;

        state->sets[is_agents ? EACH_POLL : frequency_in_sysfs(port, which)] |= COUNTER_BIT(which);
    }
}

static void emit_counts(struct collection *c, struct port *port, uint32_t set)
{
    const struct port_counts *state = c->port_state;
    bool wide_errors_will_catch_up = state->traffic == FROM_PMA && state->pma.offered.wide_errors;

    for (enum port_counter which = 0; which < PORT_COUNTERS; which++) {
        const struct count *count = &state->counts[which];
        bool is_in_words = BYTES & COUNTER_BIT(which) && count->source != FROM_DRIVER;
        uint64_t total = count->total, unit = is_in_words ? port_data_unit(port) : 1;

        if (!(set & COUNTER_BIT(which)) || !is_shown(state, which))
            continue;
        emit(c, &families[which], total <= UINT64_MAX / unit ? COUNT(total * unit) : REAL((double)total * (double)unit),
             NULL);
        if (count->can_stick && !wide_errors_will_catch_up)
            emit_keyed(c, &families[SATURATED], (int)which, COUNT(count->is_stuck),
                       LABELS(port_counter_files[which].name));
    }
}

static void collect_each_poll(struct collection *c, struct port *port)
{
    struct port_counts *state = c->port_state;
    const struct count *link_downs = &state->counts[LINK_DOWNED];

    state->traffic_is_stale = state->has_agent = false;
    memset(state->sets, 0, sizeof(state->sets));
    if (device_is_subdevice(c->device) || (mad_suits(port) && !try_performance_agent(c, port)))
        return;
    if (state->traffic == NO_SOURCE || !mad_suits(port))
        state->traffic = FROM_SYSFS;
    assign_frequencies(c, port);
    if (!state->has_agent)
        read_counter_files(c, port, state->sets[EACH_POLL] & (state->traffic == FROM_PMA ? ~TRAFFIC : UINT32_MAX));
    emit_counts(c, port, state->sets[EACH_POLL]);
    if (link_downs->source != NO_SOURCE && !link_downs->is_stuck && port_link_layer(port) == LAYER_INFINIBAND)
        port_note_link_downs(port, link_downs->total);
}

/* A number that rises with each byte and each change of the link, as of this poll; or 0 if that is not known. */
static uint64_t activity_so_far(const struct collection *c, const struct port *port)
{
    const struct port_counts *state = c->port_state;
    const struct count *in = &state->counts[RECEIVE_DATA], *out = &state->counts[TRANSMIT_DATA];
    bool is_known = c->host->mounted && (state->sets[EACH_POLL] & BYTES) == BYTES && in->source != NO_SOURCE &&
                    out->source != NO_SOURCE && !in->is_stuck && !out->is_stuck;

    return is_known ? in->total + out->total + port->memory.changes : 0;
}

static void collect_files(struct collection *c, struct port *port, uint32_t set)
{
    struct port_counts *state = c->port_state;
    uint64_t activity = activity_so_far(c, port);
    uint32_t unmoved = 0;

    /* Where no byte has moved, no packet has. */
    for (enum port_counter which = 0; which < FIRST_ERROR_COUNTER; which++) {
        struct count *count = &state->counts[which];

        if (activity != 0 && count->activity == activity && count->source == FROM_SYSFS)
            unmoved |= COUNTER_BIT(which);
        else if (set & COUNTER_BIT(which))
            count->activity = activity;
    }
    read_counter_files(c, port, set & ~unmoved);
    emit_counts(c, port, set);
}

static void collect_often(struct collection *c, struct port *port)
{
    collect_files(c, port, ((struct port_counts *)c->port_state)->sets[OFTEN]);
}

static void collect_rarely(struct collection *c, struct port *port)
{
    collect_files(c, port, ((struct port_counts *)c->port_state)->sets[RARELY]);
}

/* A counter that passes from one part to another must leave the first in the same poll. */
static uint64_t sets_sign(struct collection *c, UNUSED struct port *port)
{
    const struct port_counts *state = c->port_state;

    return (uint64_t)state->sets[OFTEN] << 32 | state->sets[RARELY];
}

static void collect_sources(struct collection *c, UNUSED struct port *port)
{
    const struct port_counts *state = c->port_state;
    uint32_t all = state->sets[EACH_POLL] | state->sets[OFTEN] | state->sets[RARELY];
    enum source traffic = NO_SOURCE, errors = NO_SOURCE;

    for (enum port_counter which = 0; which < PORT_COUNTERS; which++) {
        enum source *named = is_traffic(which) ? &traffic : &errors;

        if (*named == NO_SOURCE && all & COUNTER_BIT(which) && is_shown(state, which))
            *named = state->counts[which].source;
    }
    if (traffic != NO_SOURCE || errors != NO_SOURCE)
        emit(c, &families[SOURCE_INFO], COUNT(1), LABELS(source_names[traffic], source_names[errors]));
}

#define FILES .when = ON_LINK_CHANGE | SPARES_FIRMWARE, .sign = sets_sign

static const struct collector_part parts[] = {
    {ROWS(0, SATURATED), .every = EVERY_POLL, .collect_port = collect_each_poll},
    {ROWS(0, SATURATED), .every = {15 * SECOND, 3}, FILES, .collect_port = collect_often},
    {ROWS(0, SATURATED), .every = {MINUTE, 12}, FILES, .collect_port = collect_rarely},
    {ROWS(SOURCE_INFO, SOURCE_INFO), .every = EVERY_POLL, .collect_port = collect_sources},
};

const struct collector counters_collector = {
    .name = "counters",
    .help = "Traffic and the standard error counters of each port",
    .scope = SCOPE_DEVICE,
    .on_virtual_functions = true,
    .flags = mad_flags,
    FAMILIES(families),
    .port_state_size = sizeof(struct port_counts),
    PARTS(parts),
};
