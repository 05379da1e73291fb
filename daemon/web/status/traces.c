#include "daemon/web/status/traces.h"

/* More than a publication usually lags behind its readings. */
#define CLOCK_STEP_SECONDS 2

static const struct point unread = {{NAN, NAN}, NAN, NAN};

static struct trace *trace_new(const void *instance, int port)
{
    struct trace *trace = calloc(1, sizeof(*trace));

    if (!trace)
        return NULL;
    trace->instance = instance;
    trace->port = port;
    FOREACH (tally, trace->bytes)
        tally->total = NAN;
    FOREACH (total, trace->error_totals)
        *total = NAN;
    FOREACH (total, trace->loss_totals)
        *total = NAN;
    FOREACH (point, trace->points)
        *point = unread;
    return trace;
}

/* The search starts after the last one found, where the next nearly always is. */
static struct trace *take_trace(struct buffer *list, size_t *cursor, const void *instance, int port)
{
    struct trace **items = BUFFER_ITEMS(list, struct trace *);
    size_t count = BUFFER_COUNT(list, struct trace *);

    for (size_t i = 0; i < count; i++) {
        size_t place = (*cursor + i) % count;

        if (items[place] && items[place]->instance == instance && items[place]->port == port) {
            *cursor = place + 1;
            return TAKE(items[place]);
        }
    }
    return trace_new(instance, port);
}

/* A reading gives the average since the one before, and so fills every point between them. */
static void note_traffic(struct trace *trace, const struct traces *traces, int direction, const struct tally *tally)
{
    struct tally *last = &trace->bytes[direction];
    uint64_t step = traces->step;
    usec_t now = traces->times[step % TRACE_LENGTH];

    if (!is_known(tally->total) || tally->stamp == last->stamp)
        return;

    /* The stamps are the more exact, unless the wall clock was set between them. */
    double seconds = to_seconds(tally->stamp) - to_seconds(last->stamp);
    bool clock_was_set = fabs(seconds - to_seconds(now - trace->seen_at[direction])) > CLOCK_STEP_SECONDS;
    if (tally->total >= last->total && seconds > 0 && !clock_was_set) {
        double rate = (tally->total - last->total) / seconds;
        uint64_t covered = MIN(MAX(step - trace->read_in[direction], 1), TRACE_LENGTH);

        for (uint64_t back = 0; back < covered; back++)
            trace->points[(step - back) % TRACE_LENGTH].rates[direction] = (float)rate;
    }
    *last = *tally;
    trace->read_in[direction] = step;
    trace->seen_at[direction] = now;
}

/* NAN if the counter is unknown; what it counts meanwhile shows when it is back. */
static double rise(double *last, double total)
{
    double before = *last;

    if (!is_known(total))
        return NAN;
    *last = total;
    return total > before ? total - before : 0;
}

static void add_count(float *sum, double count)
{
    if (is_known(count))
        *sum = (float)(count + (is_known(*sum) ? *sum : 0));
}

static void note_port(struct trace *trace, const struct traces *traces, const struct port_facts *port)
{
    struct point *point = &trace->points[traces->step % TRACE_LENGTH];

    note_traffic(trace, traces, RECEIVED, &port->received_bytes);
    note_traffic(trace, traces, SENT, &port->transmitted_bytes);
    for (enum link_error kind = 0; kind < LINK_ERROR_KINDS; kind++)
        add_count(&point->errors, rise(&trace->error_totals[kind], port->errors[kind].total));

    /* On Ethernet both may count the same loss, and at different times. */
    double downed = rise(&trace->loss_totals[0], port->link_downed.total);
    double lost = rise(&trace->loss_totals[1], port->carrier_losses.total);
    add_count(&point->link_losses, is_known(trace->loss_totals[1]) ? lost : downed);
}

static void free_all(struct buffer *list)
{
    FOREACH_N (trace, BUFFER_ITEMS(list, struct trace *), BUFFER_COUNT(list, struct trace *))
        free(*trace);
    list->size = 0;
}

void traces_update(struct traces *traces, const struct facts *facts, usec_t interval, usec_t now)
{
    bool advances = traces->step == 0 || now - traces->times[traces->step % TRACE_LENGTH] >= interval / 2;
    struct buffer old = traces->list;
    size_t cursor = 0;

    if (advances)
        traces->times[++traces->step % TRACE_LENGTH] = now;
    traces->list = traces->spare;
    traces->list.failed = false;
    FOREACH_N (device, facts->devices, facts->device_count)
        FOREACH_N (port, device->ports, device->port_count) {
            struct trace *trace = take_trace(&old, &cursor, device->instance, port->number);

            /* After a failure nothing is added, so that no trace takes another port's place. */
            if (traces->list.failed || !buffer_add(&traces->list, &trace, sizeof(struct trace *))) {
                free(trace);
            } else if (trace) {
                if (advances)
                    trace->points[traces->step % TRACE_LENGTH] = unread;
                note_port(trace, traces, port);
            }
        }
    free_all(&old);
    traces->spare = old;
}

void traces_done(struct traces *traces)
{
    free_all(&traces->list);
    buffer_done(&traces->list);
    buffer_done(&traces->spare);
}

const struct trace *traces_get(const struct traces *traces, size_t place)
{
    return place < BUFFER_COUNT(&traces->list, struct trace *) ? BUFFER_ITEMS(&traces->list, struct trace *)[place]
                                                               : NULL;
}

/* The oldest slot gives only the time at which the next begins. */
size_t traces_length(const struct traces *traces)
{
    return traces->step == 0 ? 0 : MIN(traces->step, TRACE_LENGTH) - 1;
}

usec_t traces_span(const struct traces *traces)
{
    return traces->times[traces->step % TRACE_LENGTH] -
           traces->times[(traces->step - traces_length(traces)) % TRACE_LENGTH];
}

const struct point *trace_point(const struct traces *traces, const struct trace *trace, size_t index)
{
    return &trace->points[(traces->step - traces_length(traces) + 1 + index) % TRACE_LENGTH];
}
