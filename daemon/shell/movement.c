#include "daemon/shell/movement.h"

#include <fnmatch.h>
#include <math.h>

#include "lib/util/text.h"

struct series {
    const struct family *family;
    char *labels; /* their values, as in "[3]"; or empty */
    double total, rise, rate;
    usec_t read_at;
    uint64_t round; /* the last in which it was seen */
};

#define EACH_SERIES(item, movement)                                                                                    \
    FOREACH_N (item, BUFFER_ITEMS(&(movement)->series, struct series), BUFFER_COUNT(&(movement)->series, struct series))

/* Traffic under each driver's names, what the column of congestion shows, and errors that were corrected. */
static bool is_routine(const char *name)
{
    static const char *const patterns[] = {
        "*_bytes",        "*_octets",        "receive_packets", "transmit_packets", "*cast_packets",
        "*[rt]x_packets", "*[rt]x_pkts",     "*cast_pkts",      "*_good_pkts",      "*_only_pkts",
        "sent_pkts",      "rcvd_pkts",       "ip[46]_*_pkts",   "rx_*_requests",    "rx_dct_connect",
        "rdma_sends",     "rdma_recvs",      "*_rdma_reads",    "*_rdma_writes",    "*_rdma_sends",
        "*_wrs",          "[rt]x_*_req",     "[rt]x_read_resp", "transmit_wait",    "*fec_*corrected_*",
        "*_corrections",  "fec_histogram_*", "raw_lane_errors", "pause_*_seconds",
    };

    FOREACH (pattern, patterns)
        if (fnmatch(*pattern, name, 0) == 0)
            return true;
    return false;
}

static void add_labels(struct buffer *out, const struct block *block, const struct sample *sample)
{
    const char *values[MAX_LABELS] = {0};

    sample_labels(block, sample, values);
    FOREACH (value, values)
        if (*value)
            buffer_printf(out, "[%s]", *value);
}

static struct series *find_series(struct movement *movement, const struct family *family, const char *labels)
{
    size_t count = BUFFER_COUNT(&movement->series, struct series);

    for (size_t tried = 0; tried < count; tried++) {
        struct series *series = BUFFER_ITEMS(&movement->series, struct series) + movement->next++ % count;

        if (series->family == family && equal(series->labels, labels))
            return series;
    }

    struct series added = {family, strdup(labels), .total = NAN, .rate = NAN};
    if (added.labels && buffer_add(&movement->series, &added, sizeof(added)))
        return BUFFER_ITEMS(&movement->series, struct series) + count;
    free(added.labels);
    return NULL;
}

void movement_begin(struct movement *movement)
{
    movement->round++;
    movement->next = 0;
}

void movement_take(struct movement *movement, const struct block *block, const struct sample *sample)
{
    CLEANUP(buffer_done) struct buffer labels = {0};

    if (sample->family->type != COUNTER)
        return;
    add_labels(&labels, block, sample);

    struct series *series = find_series(movement, sample->family, buffer_text(&labels));
    if (!series)
        return;
    series->round = movement->round;
    if (sample->read_at <= series->read_at)
        return;

    /* Unknown at first, and negative if the count began again. */
    double rise = value_as_real(sample->value) - series->total;
    series->rate = rise >= 0 ? rise / to_seconds(sample->read_at - series->read_at) : NAN;
    series->rise += rise >= 0 ? rise : 0;
    series->total = value_as_real(sample->value);
    series->read_at = sample->read_at;
}

void movement_done(struct movement *movement)
{
    EACH_SERIES(series, movement)
    free(series->labels);
    buffer_done(&movement->series);
}

double movement_rate(const struct movement *movement, const char *family)
{
    double fastest = NAN;

    EACH_SERIES(series, movement)
    if (series->round == movement->round && equal(series->family->name, family) &&
        (isnan(fastest) || series->rate > fastest))
        fastest = series->rate;
    return fastest;
}

/* hca_port_hw_out_of_buffer_total becomes out_of_buffer. */
static void add_short_name(struct buffer *out, const char *name)
{
    name += starts_with(name, "hca_port_") ? strlen("hca_port_") : 0;
    name += starts_with(name, "hw_") ? strlen("hw_") : 0;
    buffer_add(out, name, strlen(name) - (ends_with(name, "_total") ? strlen("_total") : 0));
}

void movement_add_json(const struct movement *movement, struct json_writer *writer, json_object *port)
{
    json_object *moved = json_add(writer, port, "moved", json_object_new_object());

    EACH_SERIES(series, movement)
    {
        CLEANUP(buffer_done) struct buffer name = {0};

        if (series->rise == 0)
            continue;
        add_short_name(&name, series->family->name);
        if (is_routine(buffer_text(&name)))
            continue;
        buffer_add_text(&name, series->labels);
        json_add_number(writer, moved, buffer_text(&name), series->rise);
    }
}
