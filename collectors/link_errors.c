/* Why packets were lost, and how hard error correction works. Read slowly, in polls that have commands to spare. */
#include "collectors/collector.h"
#include "lib/mad/details.h"
#include "lib/mad/pma.h"

/* Some agents ignore an attribute that they lack. */
#define TIMEOUTS_OF_A_REFUSAL 3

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

struct port_state {
    struct pma pma;
    struct details details;
    uint64_t changes;
    unsigned timeouts[DETAIL_ATTRIBUTES]; /* in a row */
};

static int read_attribute(struct port_state *state, struct port *port, enum mad_query query)
{
    unsigned *timeouts = &state->timeouts[query - FIRST_DETAIL_QUERY];
    struct mad_data data;
    MAD_SESSION(session, port);
    int r = pma_begin(&state->pma, &session);

    if (r < 0)
        return r;
    r = state->pma.offered.is_kernel_responder ? -EOPNOTSUPP : pma_get(&state->pma, &session, query, &data);
    *timeouts = r == -ETIMEDOUT ? *timeouts + 1 : 0;
    if (r == 0)
        details_update(&state->details, &port->device->totals, port->number, query, &data,
                       state->pma.offered.reed_solomon);
    if (*timeouts >= TIMEOUTS_OF_A_REFUSAL)
        r = -EOPNOTSUPP;
    pma_end(&state->pma, &session, r == -EOPNOTSUPP ? 0 : r);
    return r;
}

/* Whether the attribute's values in the port's state are new. */
static bool refresh(struct collection *c, struct port *port, enum mad_query query)
{
    struct port_state *state = c->port_state;

    if (!mad_suits(port) || !pma_is_reachable(port))
        return false;
    if (state->changes != port->memory.changes) {
        state->changes = port->memory.changes;
        state->details.is_reed_solomon = false;
        memset(state->timeouts, 0, sizeof(state->timeouts));
    }

    int r = read_attribute(state, port, query);
    if (r == 0 || is_shortage(r))
        return got(c, r, "error details");
    retry(c, r == -EOPNOTSUPP ? RETRY_ON_CHANGE : RETRY_BACKING_OFF);
    return false;
}

static void emit_rows(struct collection *c, unsigned first_family, unsigned last_family)
{
    const struct details *details = &((struct port_state *)c->port_state)->details;

    FOREACH (row, rows) {
        __auto_type value = &details->values[row->detail];

        if (row->family >= first_family && row->family <= last_family && value->is_known &&
            (value->total > 0 || !row->only_if_seen))
            emit(c, &families[row->family], COUNT(value->total), row->cause ? LABELS(row->cause) : NULL);
    }
}

static void collect_receive_errors(struct collection *c, struct port *port)
{
    if (refresh(c, port, PMA_RECEIVE_DETAILS))
        emit_rows(c, RECEIVE, RECEIVE);
}

static void collect_discards(struct collection *c, struct port *port)
{
    if (refresh(c, port, PMA_DISCARD_DETAILS))
        emit_rows(c, DISCARD, DISCARD);
}

static void collect_corrections(struct collection *c, struct port *port)
{
    static const char *const lane_names[MOST_FEC_LANES] = {"0", "1", "2", "3", "4",  "5",
                                                           "6", "7", "8", "9", "10", "11"};
    const struct details *details = &((struct port_state *)c->port_state)->details;
    struct port_rate rate;

    if (!refresh(c, port, PMA_FEC_COUNTERS))
        return;
    emit_rows(c, SYNC_HEADER, SYMBOLS);
    if (!details->is_reed_solomon || port_rate(port, &rate) < 0)
        return;
    for (unsigned lane = 0; lane < MIN(rate.lanes, MOST_FEC_LANES); lane++) {
        __auto_type value = &details->values[LANE_CORRECTED_SYMBOLS + lane];

        if (value->is_known)
            emit(c, &families[LANE_SYMBOLS], COUNT(value->total), LABELS(lane_names[lane]));
    }
}

/* After a link change all are read at once, so that what the retraining added is seen together with the flap. */
#define ATTRIBUTE(first, last, function)                                                                               \
    {                                                                                                                  \
        ROWS(first, last), .every = {MINUTE, 12}, .when = WHILE_LINK_UP | IN_SPARE_POLL, .longest_backoff = 12,        \
                           .collect_port = (function)                                                                  \
    }

static const struct collector_part parts[] = {
    ATTRIBUTE(RECEIVE, RECEIVE, collect_receive_errors),
    ATTRIBUTE(DISCARD, DISCARD, collect_discards),
    ATTRIBUTE(SYNC_HEADER, LANE_SYMBOLS, collect_corrections),
};

const struct collector link_errors_collector = {
    .name = "link_errors",
    .help = "Causes of receive errors and discards, and FEC counters, of each InfiniBand port",
    .scope = SCOPE_DEVICE,
    FAMILIES(families),
    .port_state_size = sizeof(struct port_state),
    PARTS(parts),
};
