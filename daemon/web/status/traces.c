#include "daemon/web/status/traces.h"

#include "daemon/events/counters.h"

struct traced_rise {
    uint64_t step;
    size_t counter;
    double count;
};

#define RISES(trace) BUFFER_ITEMS(&(trace)->rises, struct traced_rise)
#define RISE_COUNT(trace) BUFFER_COUNT(&(trace)->rises, struct traced_rise)

static const struct point unread = {{NAN, NAN}, NAN, NAN};

static struct trace *trace_new(const struct trace_key *key)
{
    struct trace *trace = calloc(1, sizeof(*trace));

    if (!trace)
        return NULL;
    trace->key = *key;
    FOREACH (total, trace->error_totals)
        *total = NAN;
    trace->loss_total = trace->link_rate = NAN;
    FOREACH (point, trace->points)
        *point = unread;
    return trace;
}

/* Of pointers to traces, which begin with their keys. */
static int by_key(const void *left, const void *right)
{
    const struct trace_key *a = *(const void *const *)left, *b = *(const void *const *)right;

    if (a->instance != b->instance)
        return (uintptr_t)a->instance < (uintptr_t)b->instance ? -1 : 1;
    return (a->port > b->port) - (a->port < b->port);
}

/* The traces of the last publication. */
struct supply {
    struct trace **items;
    size_t count, next;
    bool sorted;
};

/* Ports nearly always come in the same order as before. Once one does not, the traces are sorted and searched. */
static struct trace *find_trace(struct supply *old, const struct trace_key *key)
{
    if (old->count == 0)
        return NULL;
    if (!old->sorted && old->next < old->count && by_key(&key, &old->items[old->next]) == 0)
        return old->items[old->next++];
    if (!old->sorted)
        qsort(old->items, old->count, sizeof(struct trace *), by_key);
    old->sorted = true;

    struct trace *const *found = bsearch(&key, old->items, old->count, sizeof(struct trace *), by_key);
    return found ? *found : NULL;
}

/* A reading gives the average since the one before, and so fills every point between them. */
static void note_traffic(struct trace *trace, const struct traces *traces, int direction, const struct fact *bytes)
{
    struct trail *last = &trace->bytes[direction];
    uint64_t step = traces->step;

    if (!is_known(bytes->value) || bytes->read_at <= last->read_at)
        return;
    if (last->read_at != 0 && bytes->value >= last->total) {
        double rate = (bytes->value - last->total) / to_seconds((usec_t)(bytes->read_at - last->read_at));
        uint64_t covered = MIN(MAX(step - trace->read_in[direction], 1), TRACE_LENGTH);

        for (uint64_t back = 0; back < covered; back++)
            trace->points[(step - back) % TRACE_LENGTH].rates[direction] = (float)rate;
    }
    *last = (struct trail){bytes->value, bytes->read_at};
    trace->read_in[direction] = step;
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

static size_t count_old_rises(const struct traces *traces, const struct trace *trace)
{
    size_t count = 0;

    while (count < RISE_COUNT(trace) && RISES(trace)[count].step + traces_length(traces) <= traces->step)
        count++;
    return count;
}

static void note_errors(struct trace *trace, const struct traces *traces, const struct port_facts *port)
{
    size_t old_size = count_old_rises(traces, trace) * sizeof(struct traced_rise);
    double totals[MOST_RISES];

    if (old_size > 0) {
        trace->rises.size -= old_size;
        memmove(trace->rises.data, trace->rises.data + old_size, trace->rises.size);
    }
    trace->lacks_counters = !read_error_counters(&port->evidence, totals);
    for (size_t i = 0; i < error_counter_count; i++) {
        const struct traced_rise new = {traces->step, i, rise(&trace->error_totals[i], totals[i])};

        trace->lacks_counters |= !is_known(totals[i]) && is_known(trace->error_totals[i]);
        if (!error_counters[i].is_mild)
            add_count(&trace->points[traces->step % TRACE_LENGTH].errors, new.count);
        if (new.count > 0)
            buffer_add(&trace->rises, &new, sizeof(new));
    }
}

static void note_port(struct trace *trace, const struct traces *traces, const struct port_facts *port)
{
    struct point *point = &trace->points[traces->step % TRACE_LENGTH];

    note_traffic(trace, traces, RECEIVED, &port->received_bytes);
    note_traffic(trace, traces, SENT, &port->transmitted_bytes);
    if (is_known(port->rate))
        trace->link_rate = port->rate;
    note_errors(trace, traces, port);
    add_count(&point->link_losses, rise(&trace->loss_total, port->drops.value));
}

/* Frees those that no port has kept. */
static void sweep(struct buffer *list)
{
    FOREACH_N (trace, BUFFER_ITEMS(list, struct trace *), BUFFER_COUNT(list, struct trace *))
        if ((*trace)->is_kept) {
            (*trace)->is_kept = false;
        } else {
            buffer_done(&(*trace)->rises);
            free(*trace);
        }
    list->size = 0;
}

void traces_update(struct traces *traces, const struct facts *facts, usec_t interval, usec_t now)
{
    bool advances = traces->step == 0 || now - traces->times[traces->step % TRACE_LENGTH] >= interval / 2;
    struct buffer old = traces->list;
    struct supply supply = {BUFFER_ITEMS(&old, struct trace *), BUFFER_COUNT(&old, struct trace *)};

    if (advances)
        traces->times[++traces->step % TRACE_LENGTH] = now;
    traces->list = traces->spare;
    traces->list.failed = false;
    FOREACH_N (device, facts->devices, facts->device_count)
        FOREACH_N (port, device->ports, device->port_count) {
            /* After a failure nothing is added, so that no trace takes another port's place. */
            if (traces->list.failed || !buffer_reserve(&traces->list, sizeof(struct trace *)))
                continue;

            const struct trace_key key = {device->instance, port->number};
            struct trace *trace = find_trace(&supply, &key);
            if (trace) {
                trace->is_kept = true;
            } else if (!(trace = trace_new(&key))) {
                traces->list.failed = true;
                continue;
            }
            buffer_add(&traces->list, &trace, sizeof(struct trace *));
            if (advances)
                trace->points[traces->step % TRACE_LENGTH] = unread;
            note_port(trace, traces, port);
        }
    sweep(&old);
    traces->spare = old;
}

void traces_done(struct traces *traces)
{
    sweep(&traces->list);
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

void trace_sum_rises(const struct traces *traces, const struct trace *trace, double sums[static MOST_RISES])
{
    for (size_t i = count_old_rises(traces, trace); i < RISE_COUNT(trace); i++)
        sums[RISES(trace)[i].counter] += RISES(trace)[i].count;
}
