/*
 * The counters of a port's physical layer, from the registers of NVIDIA's firmware. These replies have not been seen
 * from an adapter that was asked at its own LID, so each parser gives -EBADMSG for one that makes no sense.
 */
#pragma once

#include "lib/mad/query.h"
#include "lib/net/fec_histogram.h"

#define MAX_PORT_LANES 8
/* The rest lie beyond the register's first block. */
#define FEC_REGISTER_LANES 4

/* From VENDOR_GENERAL_INFO. */
bool offers_registers(const struct mad_data *general_info);

struct bit_errors {
    uint64_t age; /* milliseconds since they were cleared */
    uint64_t bits, lanes[MAX_PORT_LANES];
    uint64_t effective, symbol; /* left after correction, and after retransmission too */
    bool has_symbol;
};

/* From REGISTER_BIT_ERRORS. */
int bit_errors_parse(const struct mad_data *group, struct bit_errors *ret);
/* Whether `now` can have come after `before`: no count has fallen, unless all were cleared. */
bool bit_errors_can_follow(const struct bit_errors *before, const struct bit_errors *now);
/* Raw errors per bit between two readings. NAN if they were cleared meanwhile. */
double bit_errors_ratio(const struct bit_errors *before, const struct bit_errors *now);

struct fec_counts {
    uint64_t corrected_blocks, uncorrectable_blocks, corrected_symbols, lanes[FEC_REGISTER_LANES];
};

/* From REGISTER_FEC_COUNTS. -ENODATA on a link without Reed-Solomon correction. */
int fec_counts_parse(const struct mad_data *group, struct fec_counts *ret);

enum { CODEWORDS_RECEIVED, CODEWORDS_REJECTED, CODEWORDS_SENT, CODEWORDS_RESENT, RETRANSMISSION_COUNTS };

/* From REGISTER_RETRANSMISSIONS. -ENODATA on a link that does not retransmit. */
int retransmissions_parse(const struct mad_data *group, uint64_t ret[static RETRANSMISSION_COUNTS]);

/* From REGISTER_HISTOGRAM_BINS: all but the counts. -ENODATA on a link without Reed-Solomon correction. */
int histogram_parse_bins(const struct mad_data *bins, struct fec_histogram *ret);
/* From REGISTER_HISTOGRAM: the counts of those bins. -ENODATA while there are none. */
int histogram_parse_counts(const struct mad_data *group, struct fec_histogram *histogram);

/* From REGISTER_STATUS, for diagnose_status(). -ENODATA if firmware has not made up its mind. */
int status_parse(const struct mad_data *page);
