/* Totals from the performance agent's optional attributes: causes of errors and discards, and error correction. */
#pragma once

#include "lib/mad/query.h"
#include "lib/metrics/totals.h"

#define MOST_FEC_LANES 12

/* Their numbers are stored with the totals, so a change of order needs a new TOTALS_VERSION. */
enum detail {
    /* PMA_RECEIVE_DETAILS */
    LOCAL_PHYSICAL_ERRORS,
    MALFORMED_PACKETS,
    RECEIVE_BUFFER_OVERRUNS,
    DLID_MAPPING_ERRORS,
    VL_MAPPING_ERRORS,
    LOOPING_ERRORS,
    /* PMA_DISCARD_DETAILS */
    INACTIVE_DISCARDS,
    NEIGHBOR_MTU_DISCARDS,
    SWITCH_LIFETIME_DISCARDS,
    HEAD_OF_QUEUE_DISCARDS,
    /* PMA_FEC_COUNTERS */
    SYNC_HEADER_ERRORS,
    UNKNOWN_BLOCKS,
    CORRECTED_BLOCKS,
    UNCORRECTABLE_BLOCKS,
    BLOCK_ERRORS_DETECTED,  /* without Reed-Solomon only */
    LANE_CORRECTED_SYMBOLS, /* with it only; one for each lane */
    CORRECTED_SYMBOLS = LANE_CORRECTED_SYMBOLS + MOST_FEC_LANES,
    DETAILS,
};

#define DETAIL_ATTRIBUTES 3
#define FIRST_DETAIL_QUERY PMA_RECEIVE_DETAILS

/* Zeroed, it is ready. */
struct details {
    struct {
        uint64_t total;
        bool is_known; /* false too while the counter is stuck at its ceiling */
    } values[DETAILS];
    bool is_reed_solomon; /* clear it when the link trains again */
};

/* The counters behind the values are kept in `totals`, under the port's number. */
void details_update(struct details *details, const struct totals *totals, int port, enum mad_query query,
                    const struct mad_data *data, bool offers_reed_solomon);
/* Withdraws an attribute's values until its next update, which then loses nothing. */
void details_withdraw(struct details *details, enum mad_query query);
