/* Firmware's errors and crashes, which the driver counts for each PCI function in devlink's health reporters. */
#include "collectors/functions.h"
#include "lib/node/reporters.h"

/* For all functions together. One that takes longer is in recovery, or its driver is loading. */
#define LONGEST_WAIT (2 * SECOND)

enum { ERRORS, RECOVERIES, IS_BROKEN, DUMPED_AT, UNANSWERED };

/* A reporter's samples have its enum firmware_reporter as their key. */
static const struct family families[] = {
    [ERRORS] = {PER_NODE,
                COUNTER,
                "hca_device_firmware_errors_total",
                "Errors since the driver was loaded. On mlx5, fw_fatal counts crashes, and fw syndromes and missed "
                "heartbeats.",
                {FUNCTION_LABELS, "reporter"}},
    [RECOVERIES] = {PER_NODE,
                    COUNTER,
                    "hca_device_firmware_recoveries_total",
                    "Times that the driver reset the adapter after such an error, and got it back.",
                    {FUNCTION_LABELS, "reporter"}},
    /* Only for a reporter whose errors are crashes: whether the last one has yet to be recovered from. */
    [IS_BROKEN] = {PER_NODE, FACT, "firmware_is_broken", NULL, {FUNCTION_LABELS}},
    [DUMPED_AT] = {PER_NODE, FACT, "firmware_dumped_at", NULL, {FUNCTION_LABELS}},
    [UNANSWERED] = {PER_NODE, FACT, "firmware_unanswered", NULL, {FUNCTION_LABELS}},
};

SHARE_FAMILY(hca_device_firmware_errors_total, ERRORS);
SHARE_FAMILY(fact_firmware_is_broken, IS_BROKEN);
SHARE_FAMILY(fact_firmware_dumped_at, DUMPED_AT);
SHARE_FAMILY(fact_firmware_unanswered, UNANSWERED);

struct query {
    struct reporter_query *query;
    int error; /* of starting it in this run */
};

struct state {
    struct buffer functions;
    struct buffer queries; /* of struct query, in the same order */
};

static void emit_reporter(struct collection *c, const struct rdma_function *function, enum firmware_reporter reporter,
                          const struct reporter_reading *reading)
{
    const char *const *labels = OF_FUNCTION(function, firmware_reporter_names[reporter]);

    emit_keyed(c, &families[ERRORS], (int)reporter, COUNT(reading->errors), labels);
    emit_keyed(c, &families[RECOVERIES], (int)reporter, COUNT(reading->recoveries), labels);
    if (reading->can_recover)
        emit_keyed(c, &families[IS_BROKEN], (int)reporter, COUNT(reading->is_in_error), labels);
    if (reading->dumped_at)
        emit_keyed(c, &families[DUMPED_AT], (int)reporter, COUNT(reading->dumped_at), labels);
}

static void finish(struct collection *c, const struct rdma_function *function, struct query *query, usec_t deadline)
{
    struct reporter_answers answers;
    int r = query->error < 0 ? query->error : reporter_query_finish(&query->query, deadline, &answers);
    bool is_complete = r == 0;

    if (r < 0 && r != -EBUSY)
        got(c, r, function->address);
    for (enum firmware_reporter i = 0; r == 0 && i < FIRMWARE_REPORTERS; i++) {
        if (got_optional(c, answers.results[i], function->address))
            emit_reporter(c, function, i, &answers.readings[i]);
        else if (answers.results[i] != -EOPNOTSUPP)
            is_complete = false;
    }
    if (!is_complete)
        emit(c, &families[UNANSWERED], COUNT(1), OF_FUNCTION(function, NULL));
}

static bool is_wanted(const struct rdma_function *function)
{
    return *function->driver && !function->is_excluded;
}

static void read_reporters(struct collection *c)
{
    struct state *state = c->state;
    const struct rdma_function *functions = FUNCTION_ROWS(&state->functions);
    const size_t count = FUNCTION_COUNT(&state->functions);

    while (BUFFER_COUNT(&state->queries, struct query) < count)
        if (!buffer_add(&state->queries, &(struct query){0}, sizeof(struct query))) {
            got(c, -ENOMEM, "the queries");
            return;
        }

    struct query *queries = BUFFER_ITEMS(&state->queries, struct query);
    for (size_t i = 0; i < count; i++)
        if (is_wanted(&functions[i]))
            queries[i].error = reporter_query_start(&queries[i].query, functions[i].address);

    const usec_t deadline = monotonic_now() + LONGEST_WAIT;
    for (size_t i = 0; i < count; i++)
        if (is_wanted(&functions[i]))
            finish(c, &functions[i], &queries[i], deadline);
}

static void release(void *data)
{
    struct state *state = data;

    FOREACH_N (query, BUFFER_ITEMS(&state->queries, struct query), BUFFER_COUNT(&state->queries, struct query))
        reporter_query_abandon(&query->query);
    buffer_done(&state->queries);
    buffer_done(&state->functions);
}

static const struct collector_part parts[] = {
    FIND_FUNCTIONS,
    {FAMILIES(families), .every = EVERY_POLL, .collect = read_reporters},
};

const struct collector firmware_collector = {
    .name = "firmware",
    .help = "Firmware's errors, crashes and recoveries, from devlink",
    .scope = SCOPE_NODE,
    .patience = 2 * LONGEST_WAIT,
    FAMILIES(families),
    .state_size = sizeof(struct state),
    PARTS(parts),
    .release = release,
};
