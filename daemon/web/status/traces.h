/* Each port's recent traffic and errors, for the status page's plots. */
#pragma once

#include "daemon/events/event.h"
#include "daemon/health/facts.h"
#include "daemon/health/saved.h"

#define TRACE_LENGTH 120

enum { RECEIVED, SENT, DIRECTIONS };

/* What happened in one poll interval. NAN where the counters were not read. */
struct point {
    float rates[DIRECTIONS]; /* bytes per second */
    float errors, link_losses;
};

struct trace {
    struct trace_key {
        const void *instance;
        int port;
    } key;
    bool is_kept; /* during an update */
    struct trail bytes[DIRECTIONS];
    uint64_t read_in[DIRECTIONS]; /* the step in which `bytes` last changed */
    double link_rate;             /* when it last had one */
    double error_totals[MOST_RISES], loss_total;
    bool lacks_counters; /* some that it has shown were not read this time */
    struct buffer rises; /* of the error counters, in the steps that have a point */
    struct point points[TRACE_LENGTH];
};

/* Zeroed, it is empty. */
struct traces {
    struct buffer list, spare; /* of pointers: one for each port in the last facts, in their order */
    uint64_t step;             /* of the newest point; the first is 1 */
    usec_t times[TRACE_LENGTH];
};

/* Publications that come sooner than `interval` share a point. */
void traces_update(struct traces *traces, const struct facts *facts, usec_t interval, usec_t now);
void traces_done(struct traces *traces);

/* Of the port at that place among all the ports of the last facts. NULL if memory ran out. */
const struct trace *traces_get(const struct traces *traces, size_t place);

/* How many points there are, and the time that they cover. The first publication makes none. */
size_t traces_length(const struct traces *traces);
usec_t traces_span(const struct traces *traces);

/* The oldest is 0. */
const struct point *trace_point(const struct traces *traces, const struct trace *trace, size_t index);

/* Adds how far each of error_counters[] rose within the points. */
void trace_sum_rises(const struct traces *traces, const struct trace *trace, double sums[static MOST_RISES]);
