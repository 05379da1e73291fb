/* Why packets were lost, and how hard error correction works. Read slowly, in polls that have commands to spare. */
#include "collectors/collector.h"
#include "lib/mad/details.h"
#include "lib/mad/pma.h"

/* An attribute is read again after whichever comes first. */
#define REREAD_POLLS 12
#define REREAD_TIME MINUTE
/* Some agents ignore an attribute that they lack. */
#define TIMEOUTS_OF_A_REFUSAL 3
/* The first poll in each such period of the wall clock leaves its spare commands to the temperature sensors. */
#define SENSOR_PERIOD (15 * SECOND)

enum { RECEIVE, DISCARD, SYNC_HEADER, UNKNOWN, DETECTED, CORRECTED, UNCORRECTABLE, SYMBOLS, LANE_SYMBOLS };

static const struct family families[] = {
    [RECEIVE] = {PER_PORT,
                 COUNTER,
                 "hca_port_receive_error_details_total",
                 "Packets received with an error, by cause.",
                 {"cause"}},
    [DISCARD] =
        {PER_PORT, COUNTER, "hca_port_transmit_discard_details_total", "Packets not sent, by cause.", {"cause"}},
    [SYNC_HEADER] = {PER_PORT, COUNTER, "hca_port_sync_header_errors_total", "Blocks received with a bad sync header."},
    [UNKNOWN] = {PER_PORT, COUNTER, "hca_port_unknown_blocks_total", "Blocks received of no known type."},
    [DETECTED] = {PER_PORT, COUNTER, "hca_port_lane_errors_total",
                  "Errors detected on the lanes of a link without Reed-Solomon correction."},
    [CORRECTED] = {PER_PORT, COUNTER, "hca_port_fec_corrected_blocks_total",
                   "Blocks that forward error correction repaired."},
    [UNCORRECTABLE] = {PER_PORT, COUNTER, "hca_port_fec_uncorrectable_blocks_total",
                       "Blocks that forward error correction could not repair."},
    [SYMBOLS] = {PER_PORT, COUNTER, "hca_port_fec_corrected_symbols_total",
                 "Symbols that Reed-Solomon correction repaired."},
    [LANE_SYMBOLS] = {PER_PORT,
                      COUNTER,
                      "hca_port_fec_lane_corrected_symbols_total",
                      "Symbols that Reed-Solomon correction repaired, by lane.",
                      {"lane"}},
};

SHARE_FAMILY(hca_port_fec_uncorrectable_blocks_total, UNCORRECTABLE);

static const struct row {
    enum detail detail;
    unsigned family;
    const char *cause;
    bool only_if_seen; /* it is not meant to happen on an adapter, or on a recent link */
} rows[] = {
    {LOCAL_PHYSICAL_ERRORS, RECEIVE, "local_physical"},
    {MALFORMED_PACKETS, RECEIVE, "malformed_packet"},
    {RECEIVE_BUFFER_OVERRUNS, RECEIVE, "buffer_overrun"},
    {DLID_MAPPING_ERRORS, RECEIVE, "dlid_mapping", true},
    {VL_MAPPING_ERRORS, RECEIVE, "vl_mapping", true},
    {LOOPING_ERRORS, RECEIVE, "looping", true},
    {INACTIVE_DISCARDS, DISCARD, "inactive"},
    {NEIGHBOR_MTU_DISCARDS, DISCARD, "neighbor_mtu"},
    {SWITCH_LIFETIME_DISCARDS, DISCARD, "switch_lifetime", true},
    {HEAD_OF_QUEUE_DISCARDS, DISCARD, "hoq_lifetime", true},
    {SYNC_HEADER_ERRORS, SYNC_HEADER},
    {UNKNOWN_BLOCKS, UNKNOWN},
    {BLOCK_ERRORS_DETECTED, DETECTED, NULL, true},
    {CORRECTED_BLOCKS, CORRECTED},
    {UNCORRECTABLE_BLOCKS, UNCORRECTABLE},
    {CORRECTED_SYMBOLS, SYMBOLS},
};

struct device_state {
    usec_t last_run;    /* wall clock */
    unsigned allowance; /* attributes for each port in this poll */
};

struct port_state {
    struct pma pma;
    struct details details;
    uint64_t changes;
    struct attribute {
        uint64_t round; /* of the last reading; 0 for none since the link changed */
        usec_t time;
        unsigned timeouts; /* in a row */
        bool is_refused;
    } attributes[DETAIL_ATTRIBUTES];
};

static void collect(struct collection *c)
{
    struct device_state *state = c->state;
    usec_t now = clock_read(CLOCK_REALTIME);
    /* If polls are that far apart, the sensors have a share in every one. */
    bool sensors_turn =
        now / SENSOR_PERIOD != state->last_run / SENSOR_PERIOD && now - state->last_run < SENSOR_PERIOD - SECOND;

    state->allowance = sensors_turn ? 0 : 1;
    state->last_run = now;
}

/* The attribute that has been due for longest, or NULL. */
static struct attribute *next_due(struct collection *c)
{
    struct attribute *oldest = NULL;

    FOREACH (attribute, ((struct port_state *)c->port_state)->attributes)
        if (!attribute->is_refused && (!oldest || attribute->round < oldest->round))
            oldest = attribute;
    if (!oldest || oldest->round == 0)
        return oldest;
    return c->device->rounds.current - oldest->round >= REREAD_POLLS || c->now - oldest->time >= REREAD_TIME ? oldest
                                                                                                             : NULL;
}

static int read_attribute(struct collection *c, struct mad_session *session, struct attribute *attribute)
{
    struct port_state *state = c->port_state;
    enum mad_query query = FIRST_DETAIL_QUERY + (unsigned)(attribute - state->attributes);
    struct mad_data data;
    int r = state->pma.offered.is_kernel_responder ? -EOPNOTSUPP : pma_get(&state->pma, session, query, &data);

    /* An attribute that fails goes to the back of the queue too, so that it cannot keep the others out. */
    attribute->round = c->device->rounds.current;
    attribute->time = c->now;
    attribute->timeouts = r == -ETIMEDOUT ? attribute->timeouts + 1 : 0;
    attribute->is_refused = r == -EOPNOTSUPP || attribute->timeouts >= TIMEOUTS_OF_A_REFUSAL;
    if (r < 0) {
        details_withdraw(&state->details, query);
        return attribute->is_refused ? 0 : r;
    }
    got(c, r, "error details");
    details_update(&state->details, query, &data, state->pma.offered.reed_solomon);
    return 0;
}

static void withdraw_all(struct port_state *state)
{
    for (unsigned i = 0; i < DETAIL_ATTRIBUTES; i++)
        details_withdraw(&state->details, FIRST_DETAIL_QUERY + i);
}

static void read_what_is_due(struct collection *c, struct port *port, unsigned allowance)
{
    struct port_state *state = c->port_state;
    struct attribute *attribute;
    MAD_SESSION(session, port);
    int r = pma_begin(&state->pma, &session);

    if (r < 0) {
        withdraw_all(state);
        return;
    }
    while (r == 0 && allowance-- > 0 && (attribute = next_due(c)))
        r = read_attribute(c, &session, attribute);
    pma_end(&state->pma, &session, r);
}

static void emit_details(struct collection *c, struct port *port, const struct details *details)
{
    static const char *const lane_names[MOST_FEC_LANES] = {"0", "1", "2", "3", "4",  "5",
                                                           "6", "7", "8", "9", "10", "11"};
    struct port_rate rate;

    FOREACH (row, rows) {
        __auto_type value = &details->values[row->detail];

        if (value->is_known && (value->total > 0 || !row->only_if_seen))
            emit(c, &families[row->family], COUNT(value->total), row->cause ? LABELS(row->cause) : NULL);
    }
    if (!details->is_reed_solomon || port_rate(port, &rate) < 0)
        return;
    for (unsigned lane = 0; lane < MIN(rate.lanes, MOST_FEC_LANES); lane++) {
        __auto_type value = &details->values[LANE_CORRECTED_SYMBOLS + lane];

        if (value->is_known)
            emit(c, &families[LANE_SYMBOLS], COUNT(value->total), LABELS(lane_names[lane]));
    }
}

static void collect_port(struct collection *c, struct port *port)
{
    unsigned allowance = ((struct device_state *)c->state)->allowance;
    struct port_state *state = c->port_state;

    if (!mad_suits(port) || !pma_is_reachable(port))
        return;
    if (state->changes != port->memory.changes) {
        state->changes = port->memory.changes;
        state->details.is_reed_solomon = false;
        memset(state->attributes, 0, sizeof(state->attributes));
        withdraw_all(state);
        /* All at once, so that what the retraining added is seen together with the flap. */
        allowance = DETAIL_ATTRIBUTES;
    }
    if (allowance > 0 && next_due(c))
        read_what_is_due(c, port, allowance);
    emit_details(c, port, &state->details);
}

const struct collector link_errors_collector = {
    .name = "link_errors",
    .help = "Causes of receive errors and discards, and FEC counters, of each InfiniBand port",
    .scope = SCOPE_DEVICE,
    FAMILIES(families),
    .state_size = sizeof(struct device_state),
    .port_state_size = sizeof(struct port_state),
    .collect = collect,
    .collect_port = collect_port,
};
