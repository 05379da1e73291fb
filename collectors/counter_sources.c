#include "collectors/counter_sources.h"

#include "collectors/totals.h"
#include "lib/util/log.h"

/* Polls of an active port without an answer from its agent, after which traffic is taken from sysfs. */
#define MISSES_BEFORE_FALLBACK 3

/* The registers that sysfs shows, and those that only the agent does: 64-bit errors, and mlx5's port traffic. */
enum view { SYSFS_VIEW, AGENT_VIEW };

static struct twin_counter get_twin(const struct collection *c, enum port_counter which)
{
    struct twin_counter twin = {0};

    totals_get(&c->device->totals, key_of_series(c, &counters_collector.families[which], NULL), twin.views,
               LENGTH(twin.views));
    return twin;
}

static void record(struct collection *c, enum port_counter which, enum source source, enum view view,
                   struct pma_reading reading)
{
    struct count *count = &((struct port_counts *)c->port_state)->counts[which];
    /* Narrow counters stick at their ceiling, unless the driver masks them. */
    bool narrow = reading.bits < 64, wraps = narrow && c->device->traits->narrow_counters_wrap;
    struct twin_counter twin = get_twin(c, which);

    /* The two views of traffic count different things, so one cannot make up for the other. */
    if (is_traffic(which) && view != twin_last_view(&twin))
        count->total = twin_rebase(&twin, view, reading.value);
    else
        count->total = twin_update(&twin, view, reading.value, wraps ? reading.bits : NEVER_WRAPS);
    totals_put(&c->device->totals, key_of_series(c, &counters_collector.families[which], NULL), twin.views,
               LENGTH(twin.views));
    count->source = source;
    count->can_stick = narrow && !wraps;
    count->is_stuck = count->can_stick && reading.value == (UINT64_C(1) << reading.bits) - 1;
}

static void read_file(struct collection *c, struct port *port, enum port_counter which)
{
    const struct port_counter_file *file = &port_counter_files[which];
    struct count *count = &((struct port_counts *)c->port_state)->counts[which];
    struct pma_reading reading;

    int r = port_read_counter(port, which, &reading.value, &reading.bits);
    bool expected = count->had_file || (r == -ENOENT && !file->optional && port->counters.error == 0);
    if (expected ? got(c, r, file->name) : got_optional(c, r, file->name))
        record(c, which, FROM_SYSFS, SYSFS_VIEW, reading);
    else
        count->source = NO_SOURCE;
    count->had_file |= r == 0;
}

void read_counter_files(struct collection *c, struct port *port, uint32_t set)
{
    struct port_counts *state = c->port_state;

    for (enum port_counter which = 0; which < PORT_COUNTERS; which++) {
        struct count *count = &state->counts[which];

        if (!(set & COUNTER_BIT(which)))
            continue;
        if (driver_counts_traffic(port, which)) {
            int r = port_read_driver_traffic(port, which, &count->total);

            count->source = got_optional(c, r, "the driver's traffic count") ? FROM_DRIVER : NO_SOURCE;
            count->can_stick = false;
        } else {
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
    const struct pma *pma = &((struct port_counts *)c->port_state)->pma;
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
    struct port_counts *state = c->port_state;
    const struct pma_capabilities *offered = &state->pma.offered;
    MAD_SESSION(session, port);

    pma_confirm_status(&session);

    int r = pma_begin(&state->pma, &session);
    if (r < 0)
        return r;
    /* So that nothing is lost or counted twice if the agent takes over. */
    if (state->traffic == FROM_SYSFS)
        read_counter_files(c, port, TRAFFIC);
    if (offered->wide_errors && state->counts[SYMBOL_ERRORS].source == NO_SOURCE)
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
    struct port_counts *state = c->port_state;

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
static void resume_agent_traffic(struct collection *c, struct port_counts *state)
{
    for (enum port_counter which = 0; which < FIRST_ERROR_COUNTER; which++) {
        const struct twin_counter twin = get_twin(c, which);

        if (twin_last_view(&twin) != AGENT_VIEW)
            continue;
        state->counts[which] = (struct count){twin_total(&twin), FROM_PMA};
        state->traffic = FROM_PMA;
    }
}

bool try_performance_agent(struct collection *c, struct port *port)
{
    struct port_counts *state = c->port_state;
    int r = read_agent(c, port);

    state->has_agent = r == 0;
    if (r == 0) {
        got(c, r, "PMA counters");
        state->traffic = FROM_PMA;
        state->misses = 0;
        /* What the agent lacks, sysfs only pretends to have, apart from this one. */
        FOREACH (count, state->counts)
            if (count->source == FROM_SYSFS)
                count->source = NO_SOURCE;
        read_file(c, port, RECEIVE_DISCARDS);
        return true;
    }
    /* systemd may still be starting hca_exporter_umad, and totals keep the offset of the source that began them. */
    if (r == -EBUSY && state->traffic == NO_SOURCE && !c->only_run && ++state->misses < MISSES_BEFORE_FALLBACK)
        return false;
    if (r != -EACCES && r != -ENOLINK)
        log_once(LOG_INFO, "%s: cannot ask port %d for its counters (%s); reading sysfs while that lasts",
                 c->device->name, port->number, error_text(r));
    if (state->traffic == NO_SOURCE && carries_no_traffic(port))
        resume_agent_traffic(c, state);
    if (state->traffic == FROM_PMA)
        do_without_agent(c, port, r);
    return true;
}
