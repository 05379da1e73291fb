#include "lib/mad/details.h"

#define PORT_FEC_TOTALS 140
/* In the runs of one attribute. */
#define MOST_FIELDS (2 + 4 * MOST_FEC_LANES + 3)

enum layout { ANY_LAYOUT, PLAIN, REED_SOLOMON };

/* `count` adjacent fields, which are either lanes of one sum or as many details in a row. */
static const struct run {
    enum mad_query query;
    enum layout layout;
    enum detail detail;
    unsigned byte, bits, count;
    bool is_summed;
} runs[] = {
    {PMA_RECEIVE_DETAILS, ANY_LAYOUT, LOCAL_PHYSICAL_ERRORS, 4, 16, 6},
    {PMA_DISCARD_DETAILS, ANY_LAYOUT, INACTIVE_DISCARDS, 4, 16, 4},
    {PMA_FEC_COUNTERS, ANY_LAYOUT, SYNC_HEADER_ERRORS, 16, 16, 2},
    {PMA_FEC_COUNTERS, PLAIN, BLOCK_ERRORS_DETECTED, 20, 16, MOST_FEC_LANES, true},
    {PMA_FEC_COUNTERS, PLAIN, CORRECTED_BLOCKS, 44, 32, MOST_FEC_LANES, true},
    {PMA_FEC_COUNTERS, PLAIN, UNCORRECTABLE_BLOCKS, 92, 32, MOST_FEC_LANES, true},
    {PMA_FEC_COUNTERS, REED_SOLOMON, LANE_CORRECTED_SYMBOLS, 44, 32, MOST_FEC_LANES},
    {PMA_FEC_COUNTERS, REED_SOLOMON, CORRECTED_BLOCKS, PORT_FEC_TOTALS, 32, 2},
    {PMA_FEC_COUNTERS, REED_SOLOMON, CORRECTED_SYMBOLS, PORT_FEC_TOTALS + 8, 32, 1},
};

static size_t detail_of(const struct run *run, unsigned field)
{
    return run->detail + (run->is_summed ? 0 : field);
}

void details_withdraw(struct details *details, enum mad_query query)
{
    FOREACH (run, runs)
        for (unsigned field = 0; run->query == query && field < run->count; field++)
            details->values[detail_of(run, field)].is_known = false;
}

/* Follows the fields of the other layout too, so that a change of layout counts only what is new. */
static void add_run(struct details *details, const struct run *run, bool applies, const struct mad_data *data,
                    struct counter *sums, struct counter *fields)
{
    for (unsigned field = 0; field < run->count; field++) {
        uint64_t reading = mad_bits(data, run->byte * 8 + field * run->bits, run->bits);
        struct counter *counter = &fields[field], *sum = &sums[detail_of(run, field)];
        __auto_type value = &details->values[detail_of(run, field)];
        bool others_known = !run->is_summed || field == 0 || value->is_known;
        /* Most stay at 0 for good, and then take no room. */
        uint64_t increase = reading || counter->started ? counter_increase(counter, reading, NEVER_WRAPS) : 0;

        if (!applies)
            continue;
        value->total = sum->total += increase;
        sum->started = sum->total > 0;
        value->is_known = others_known && reading != (UINT64_C(1) << run->bits) - 1;
    }
}

void details_update(struct details *details, const struct totals *totals, int port, enum mad_query query,
                    const struct mad_data *data, bool offers_reed_solomon)
{
    static const char *const names[DETAIL_ATTRIBUTES] = {"receive details", "discard details", "FEC counters"};
    const total_key key = total_key_of(port, names[query - FIRST_DETAIL_QUERY]);
    struct counter counters[DETAILS + MOST_FIELDS] = {0}, *fields = counters + DETAILS;

    /*
     * Only the Reed-Solomon layout has totals for the port, and until they move, both layouts are all zeros where they
     * differ. That saves asking for the mode by SMP, which an M_Key or a missing interface can prevent.
     */
    if (query == PMA_FEC_COUNTERS && offers_reed_solomon)
        details->is_reed_solomon |= mad_field(data, PORT_FEC_TOTALS, 64) || mad_field(data, PORT_FEC_TOTALS + 8, 32);

    enum layout other = details->is_reed_solomon ? PLAIN : REED_SOLOMON;
    details_withdraw(details, query);
    totals_get(totals, key, counters, LENGTH(counters));
    FOREACH (run, runs) {
        if (run->query != query)
            continue;
        add_run(details, run, run->layout != other, data, counters, fields);
        fields += run->count;
    }
    totals_put(totals, key, counters, LENGTH(counters));
}
