/* Why packets were lost, and how hard error correction works. Read slowly, in polls that have commands to spare. */
#include "collectors/registers.h"
#include "collectors/totals.h"
#include "lib/mad/details.h"
#include "lib/mad/pma.h"
#include "lib/phy/registers.h"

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
};

struct port_state {
    struct pma pma;
    struct details details;
    uint64_t changes;
    unsigned timeouts[DETAIL_ATTRIBUTES]; /* in a row */
    unsigned wide_failures;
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

/* Whether firmware gave the 64-bit form of the FEC counters. */
static bool read_wide_counts(struct port_state *state, struct port *port, struct fec_counts *ret)
{
    struct mad_data data;
    int r = state->wide_failures < TIMEOUTS_OF_A_REFUSAL ? read_register(port, REGISTER_FEC_COUNTS, &data) : -ENOLINK;

    if (r == 0)
        r = fec_counts_parse(&data, ret);
    if (r == 0)
        state->wide_failures = 0;
    else if (r == -EOPNOTSUPP)
        state->wide_failures = TIMEOUTS_OF_A_REFUSAL;
    else if (r == -ETIMEDOUT || r == -EBADMSG)
        state->wide_failures++;
    return r == 0;
}

/* The agent's counter has 32 bits, which a sound NDR link can fill in a day. `wide` then carries on, unless it is NULL.
 */
static void emit_continued(struct collection *c, unsigned row, enum detail detail, const uint64_t *wide,
                           const char *const *labels)
{
    enum { NARROW_VIEW, WIDE_VIEW };
    __auto_type narrow = &((struct port_state *)c->port_state)->details.values[detail];
    const total_key key = key_of_series(c, &families[row], labels);
    struct twin_counter twin = {0};

    if (!wide && !narrow->is_known)
        return;
    totals_get(&c->device->totals, key, twin.views, LENGTH(twin.views));
    /* Uncorrectable blocks can drain a node, so the standard counter has the say for as long as it counts. */
    bool only_narrow_counts = row == UNCORRECTABLE && narrow->is_known;
    if (wide && !only_narrow_counts)
        twin_update(&twin, WIDE_VIEW, *wide, NEVER_WRAPS);
    if (narrow->is_known)
        twin_update(&twin, NARROW_VIEW, narrow->total, NEVER_WRAPS);
    if (wide && only_narrow_counts)
        twin_rebase(&twin, WIDE_VIEW, *wide);
    totals_put(&c->device->totals, key, twin.views, LENGTH(twin.views));
    emit(c, &families[row], COUNT(twin_total(&twin)), labels);
}

static void collect_corrections(struct collection *c, struct port *port)
{
    static const char *const lane_names[MOST_FEC_LANES] = {"0", "1", "2", "3", "4",  "5",
                                                           "6", "7", "8", "9", "10", "11"};
    struct port_state *state = c->port_state;
    struct fec_counts wide;
    struct port_rate rate;
    bool has_wide = read_wide_counts(state, port, &wide);

    if (!refresh(c, port, PMA_FEC_COUNTERS))
        return;
    has_wide &= state->details.is_reed_solomon;
    emit_rows(c, SYNC_HEADER, DETECTED);
    emit_continued(c, CORRECTED, CORRECTED_BLOCKS, has_wide ? &wide.corrected_blocks : NULL, NULL);
    emit_continued(c, UNCORRECTABLE, UNCORRECTABLE_BLOCKS, has_wide ? &wide.uncorrectable_blocks : NULL, NULL);
    emit_continued(c, SYMBOLS, CORRECTED_SYMBOLS, has_wide ? &wide.corrected_symbols : NULL, NULL);
    if (!state->details.is_reed_solomon || port_rate(port, &rate) < 0)
        return;
    for (unsigned lane = 0; lane < MIN(rate.lanes, MOST_FEC_LANES); lane++)
        emit_continued(c, LANE_SYMBOLS, LANE_CORRECTED_SYMBOLS + lane,
                       has_wide && lane < FEC_REGISTER_LANES ? &wide.lanes[lane] : NULL, LABELS(lane_names[lane]));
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
