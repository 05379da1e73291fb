/* Traffic under one name for every vendor, and the standard error counters. */
#include "collectors/totals.h"
#include "lib/mad/pma.h"
#include "lib/util/log.h"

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

/* Polls of an active port without an answer from its agent, after which traffic is taken from sysfs. */
#define MISSES_BEFORE_FALLBACK 3

enum source { NO_SOURCE, FROM_PMA, FROM_SYSFS, FROM_DRIVER };
static const char *const source_names[] = {[FROM_PMA] = "pma", [FROM_SYSFS] = "sysfs", [FROM_DRIVER] = "driver"};

/* The registers that sysfs shows, and those that only the agent does: 64-bit errors, and mlx5's port traffic. */
enum view { SYSFS_VIEW, AGENT_VIEW };

struct tally {
    uint64_t total;
    enum source source; /* NO_SOURCE: there is nothing to show */
    bool had_file, can_stick, is_stuck;
};

struct port_state {
    struct tally tallies[PORT_COUNTERS];
    struct pma pma;
    enum source traffic;
    unsigned misses;
    uint64_t changes;
    bool traffic_is_stale;
    bool is_resting; /* down, as it was in the last poll */
};

static bool is_traffic(enum port_counter which)
{
    return which < FIRST_ERROR_COUNTER;
}

static struct twin_counter get_twin(const struct collection *c, enum port_counter which)
{
    struct twin_counter twin = {0};

    totals_get(&c->device->totals, key_of_series(c, &families[which], NULL), twin.views, LENGTH(twin.views));
    return twin;
}

static void record(struct collection *c, enum port_counter which, enum source source, enum view view,
                   struct pma_reading reading)
{
    struct tally *tally = &((struct port_state *)c->port_state)->tallies[which];
    /* Narrow counters stick at their ceiling, unless the driver masks them. */
    bool narrow = reading.bits < 64, wraps = narrow && c->device->traits->narrow_counters_wrap;
    struct twin_counter twin = get_twin(c, which);

    /* The two views of traffic count different things, so one cannot make up for the other. */
    if (is_traffic(which) && view != twin_last_view(&twin))
        tally->total = twin_rebase(&twin, view, reading.value);
    else
        tally->total = twin_update(&twin, view, reading.value, wraps ? reading.bits : NEVER_WRAPS);
    totals_put(&c->device->totals, key_of_series(c, &families[which], NULL), twin.views, LENGTH(twin.views));
    tally->source = source;
    tally->can_stick = narrow && !wraps;
    tally->is_stuck = tally->can_stick && reading.value == (UINT64_C(1) << reading.bits) - 1;
}

static void read_file(struct collection *c, struct port *port, enum port_counter which)
{
    const struct port_counter_file *file = &port_counter_files[which];
    struct tally *tally = &((struct port_state *)c->port_state)->tallies[which];
    struct pma_reading reading;

    int r = port_read_counter(port, which, &reading.value, &reading.bits);
    bool expected = tally->had_file || (r == -ENOENT && !file->optional && port->counters.error == 0);
    if (expected ? got(c, r, file->name) : got_optional(c, r, file->name))
        record(c, which, FROM_SYSFS, SYSFS_VIEW, reading);
    else
        tally->source = NO_SOURCE;
    tally->had_file |= r == 0;
}

static void read_sysfs(struct collection *c, struct port *port, enum port_counter first, enum port_counter end)
{
    struct port_state *state = c->port_state;

    for (enum port_counter which = first; which < end; which++) {
        struct tally *tally = &state->tallies[which];
        /* Little moves on a port that stays down, so its counters take turns. */
        bool can_wait = state->is_resting && tally->source != NO_SOURCE && which != LINK_DOWNED &&
                        which != c->device->rounds.current % PORT_COUNTERS;

        if (driver_counts_traffic(port, which)) {
            int r = port_read_driver_traffic(port, which, &tally->total);

            tally->source = got_optional(c, r, "the driver's traffic count") ? FROM_DRIVER : NO_SOURCE;
            tally->can_stick = false;
        } else if (!can_wait) {
            read_file(c, port, which);
        }
    }
}

/* On mlx5, firmware counts the whole port's traffic and the kernel only this function's. */
static bool sysfs_shows_same_traffic(struct port *port, const struct pma_capabilities *offered)
{
    return (offered->is_kernel_responder || port->device->traits->sysfs_counts_whole_port) && offered->cast_packets &&
           folder_has(&port->counters, port_counter_files[RECEIVE_UNICAST].name);
}

static int read_attribute(struct collection *c, struct mad_session *session, enum mad_query query)
{
    const struct pma *pma = &((struct port_state *)c->port_state)->pma;
    struct pma_reading readings[PORT_COUNTERS];
    struct mad_data data;
    int r = pma_get(pma, session, query, &data);

    if (r < 0)
        return r;
    pma_parse_counters(&pma->offered, query, &data, readings);

    bool same_traffic = sysfs_shows_same_traffic(session->port, &pma->offered);
    for (enum port_counter which = 0; which < PORT_COUNTERS; which++) {
        bool as_in_sysfs = is_traffic(which) ? same_traffic : query == PMA_COUNTERS;

        if (readings[which].bits > 0)
            record(c, which, FROM_PMA, as_in_sysfs ? SYSFS_VIEW : AGENT_VIEW, readings[which]);
    }
    return 0;
}

/*
 * The narrow counters are read even where there are wide ones, so that sysfs can take over from them at any time. The
 * wide ones are read last, and so have the last word, and the first time also first, to start the totals.
 */
static int read_agent(struct collection *c, struct port *port)
{
    struct port_state *state = c->port_state;
    const struct pma_capabilities *offered = &state->pma.offered;
    MAD_SESSION(session, port);
    int r = pma_begin(&state->pma, &session);

    if (r < 0)
        return r;
    if (offered->wide_errors && state->tallies[SYMBOL_ERRORS].source == NO_SOURCE)
        r = read_attribute(c, &session, PMA_EXTENDED_COUNTERS);
    if (r == 0)
        r = read_attribute(c, &session, PMA_COUNTERS);
    if (r == 0 && offered->wide_traffic)
        r = read_attribute(c, &session, PMA_EXTENDED_COUNTERS);
    return pma_end(&state->pma, &session, r);
}

static bool carries_no_traffic(struct port *port)
{
    int state = port_status(port)->state;

    return state >= PORT_DOWN && state < PORT_ACTIVE;
}

/* A port whose traffic comes from its agent keeps that source through a flap or a few lost answers. */
static void do_without_agent(struct collection *c, struct port *port, int error)
{
    struct port_state *state = c->port_state;

    /* No traffic flows until the port is active again, so the last totals stand. */
    if (carries_no_traffic(port))
        return;
    if (++state->misses >= MISSES_BEFORE_FALLBACK) {
        state->traffic = NO_SOURCE;
        return;
    }
    got(c, error, "PMA counters");
    state->traffic_is_stale = true;
}

/*
 * A start beside a link that is down. If the agent gave the traffic before, it keeps that role, as it would have
 * without the restart: a change of source would lose what flowed while nobody was looking.
 */
static void resume_agent_traffic(struct collection *c, struct port_state *state)
{
    for (enum port_counter which = 0; which < FIRST_ERROR_COUNTER; which++) {
        const struct twin_counter twin = get_twin(c, which);

        if (twin_last_view(&twin) != AGENT_VIEW)
            continue;
        state->tallies[which] = (struct tally){twin_total(&twin), FROM_PMA};
        state->traffic = FROM_PMA;
    }
}

static void read_managed_port(struct collection *c, struct port *port)
{
    struct port_state *state = c->port_state;

    /* Before the agent is asked, so that nothing is lost or counted twice if it takes over. */
    if (state->traffic == FROM_SYSFS)
        read_sysfs(c, port, 0, FIRST_ERROR_COUNTER);

    int r = read_agent(c, port);
    if (r == 0) {
        got(c, r, "PMA counters");
        state->traffic = FROM_PMA;
        state->misses = 0;
        /* What the agent lacks, sysfs only pretends to have, apart from this one. */
        FOREACH (tally, state->tallies)
            if (tally->source == FROM_SYSFS)
                tally->source = NO_SOURCE;
        read_file(c, port, RECEIVE_DISCARDS);
        return;
    }
    /* systemd may still be starting hca_exporter_umad, and totals keep the offset of the source that began them. */
    if (r == -EBUSY && state->traffic == NO_SOURCE && !c->only_run && ++state->misses < MISSES_BEFORE_FALLBACK)
        return;
    if (r != -EACCES && r != -ENOLINK)
        log_once(LOG_INFO, "%s: cannot ask port %d for its counters (%s); reading sysfs while that lasts",
                 c->device->name, port->number, error_text(r));
    if (state->traffic == NO_SOURCE && carries_no_traffic(port))
        resume_agent_traffic(c, state);
    if (state->traffic == FROM_PMA)
        do_without_agent(c, port, r);
    if (state->traffic == NO_SOURCE) {
        state->traffic = FROM_SYSFS;
        read_sysfs(c, port, 0, FIRST_ERROR_COUNTER);
    }
    read_sysfs(c, port, FIRST_ERROR_COUNTER, PORT_COUNTERS);
}

static void emit_tallies(struct collection *c, struct port *port, bool wide_errors_will_catch_up)
{
    const struct port_state *state = c->port_state;
    enum source traffic = NO_SOURCE, errors = NO_SOURCE;

    for (enum port_counter which = 0; which < PORT_COUNTERS; which++) {
        const struct tally *tally = &state->tallies[which];
        enum source *named = is_traffic(which) ? &traffic : &errors;
        bool is_data = which == RECEIVE_DATA || which == TRANSMIT_DATA;
        uint64_t total = tally->total, unit = is_data && tally->source != FROM_DRIVER ? port_data_unit(port) : 1;

        if (tally->source == NO_SOURCE || (is_traffic(which) && state->traffic_is_stale))
            continue;
        if (*named == NO_SOURCE)
            *named = tally->source;
        emit(c, &families[which], total <= UINT64_MAX / unit ? COUNT(total * unit) : REAL((double)total * (double)unit),
             NULL);
        if (tally->can_stick && !wide_errors_will_catch_up)
            emit_keyed(c, &families[SATURATED], (int)which, COUNT(tally->is_stuck),
                       LABELS(port_counter_files[which].name));
    }
    if (traffic != NO_SOURCE || errors != NO_SOURCE)
        emit(c, &families[SOURCE_INFO], COUNT(1), LABELS(source_names[traffic], source_names[errors]));
}

static void collect_port(struct collection *c, struct port *port)
{
    struct port_state *state = c->port_state;
    const struct tally *link_downs = &state->tallies[LINK_DOWNED];

    if (device_is_subdevice(c->device))
        return;

    bool managed = mad_suits(port);
    state->traffic_is_stale = false;
    state->is_resting =
        c->host->mounted && port_status(port)->state == PORT_DOWN && state->changes == port->memory.changes;
    if (managed) {
        read_managed_port(c, port);
    } else {
        state->traffic = FROM_SYSFS;
        read_sysfs(c, port, 0, c->device->is_virtual && !full_virtual_functions ? TRAFFIC_TOTALS : PORT_COUNTERS);
    }
    emit_tallies(c, port, managed && state->traffic == FROM_PMA && state->pma.offered.wide_errors);
    if (link_downs->source != NO_SOURCE && !link_downs->is_stuck && port_link_layer(port) == LAYER_INFINIBAND)
        port_note_link_downs(port, link_downs->total);
    state->changes = port->memory.changes;
}

const struct collector counters_collector = {
    .name = "counters",
    .help = "Traffic and the standard error counters of each port",
    .scope = SCOPE_DEVICE,
    .on_virtual_functions = true,
    .flags = mad_flags,
    FAMILIES(families),
    .port_state_size = sizeof(struct port_state),
    .collect_port = collect_port,
};
