/* What the drivers write to the kernel log about the adapters. */
#include "collectors/functions.h"
#include "lib/privileged/client.h"

enum { TOTAL, LINE, LINE_NUMBER, UNANSWERED };

/* A sample about lines has their enum kernel_message_kind as its key. */
static const struct family families[] = {
    [TOTAL] = {PER_NODE,
               COUNTER,
               "hca_device_kernel_messages_total",
               "Lines of this kind that the kernel has logged about the adapter since the exporter started.",
               {FUNCTION_LABELS, "kind"}},
    /* The last line of a kind, also from before we started. Its value is when it was logged, on the monotonic clock. */
    [LINE] = {PER_NODE, FACT, "kernel_line", NULL, {FUNCTION_LABELS, "kind", "text"}},
    /* Its sequence number, which is the same for every reader until the next boot. Its time may not be. */
    [LINE_NUMBER] = {PER_NODE, FACT, "kernel_line_number", NULL, {FUNCTION_LABELS}},
    /* For how long the log should have been read and was not. Not for a log that is closed to us. */
    [UNANSWERED] = {PER_NODE, FACT, "kernel_log_unanswered"},
};

SHARE_FAMILY(hca_device_kernel_messages_total, TOTAL);
SHARE_FAMILY(fact_kernel_line, LINE);
SHARE_FAMILY(fact_kernel_line_number, LINE_NUMBER);
SHARE_FAMILY(fact_kernel_log_unanswered, UNANSWERED);

struct state {
    struct buffer functions;
    struct kernel_log_source source;
    struct kernel_totals totals;
    usec_t unanswered_since;
};

/* Good news is kept for the checks, and is not worth a series. */
static bool is_counted(enum kernel_message_kind kind)
{
    return kind != KERNEL_SLOT_POWER_ENOUGH && kind != KERNEL_MODULE_PLUGGED;
}

/* The last lines stay true when the log cannot be read. The totals do not. */
static void emit_function(struct collection *c, const struct rdma_function *function, bool with_totals)
{
    const struct state *state = c->state;

    for (enum kernel_message_kind kind = 0; kind < KERNEL_MESSAGE_KINDS; kind++) {
        uint64_t total;
        const struct kernel_message *last = kernel_totals_find(&state->totals, function->address, kind, &total);
        const char *const *labels = OF_FUNCTION(function, kernel_message_kind_names[kind], last ? last->text : NULL);

        if (with_totals && is_counted(kind) && (last || kernel_driver_logs(function->driver, kind)))
            emit_keyed(c, &families[TOTAL], (int)kind, COUNT(total), labels);
        if (last) {
            emit_keyed(c, &families[LINE], (int)kind, COUNT(last->logged_at), labels);
            emit_keyed(c, &families[LINE_NUMBER], (int)kind, COUNT(last->sequence), labels);
        }
    }
}

static void read_log(struct collection *c)
{
    struct state *state = c->state;

    if (FUNCTION_COUNT(&state->functions) == 0)
        return;

    int r = privileged_follow_kernel_log(c->host, &state->source, &state->totals);
    if (r != -EACCES && r != -EBUSY)
        got(c, r, "the kernel log");
    if (r == 0 || r == -EACCES)
        state->unanswered_since = 0;
    else if (!state->unanswered_since)
        state->unanswered_since = c->now;
    if (state->unanswered_since)
        emit(c, &families[UNANSWERED], COUNT(c->now - state->unanswered_since), NULL);

    FOREACH_N (function, FUNCTION_ROWS(&state->functions), FUNCTION_COUNT(&state->functions))
        if (!function->is_excluded)
            emit_function(c, function, r == 0 && !c->only_run);
}

static void release(void *data)
{
    struct state *state = data;

    buffer_done(&state->functions);
    kernel_log_done(&state->source.direct);
    kernel_totals_done(&state->totals);
}

static const struct collector_part parts[] = {
    FIND_FUNCTIONS,
    {FAMILIES(families), .every = EVERY_POLL, .collect = read_log},
};

const struct collector kernel_log_collector = {
    .name = "kernel_log",
    .help = "The drivers' own messages about the adapters, such as command timeouts and too little slot power",
    .scope = SCOPE_NODE,
    .patience = 5 * SECOND,
    FAMILIES(families),
    .state_size = sizeof(struct state),
    PARTS(parts),
    .release = release,
};
