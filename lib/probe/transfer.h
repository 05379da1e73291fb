/* The timed parts of a probe. */
#pragma once

#include "lib/probe/loopback.h"
#include "lib/util/clock.h"

/* Asked every few milliseconds. To stop the run, it ends the report and returns false. */
struct lookout {
    bool (*may_go_on)(void *data);
    void *data;
};

/* Payload bytes per second, with the loaded messages, over about `duration` after a warm-up. */
bool transfer_bandwidth(struct loopback *loopback, const struct lookout *lookout, usec_t duration, double *ret);

/* The median seconds from posting a small message to its completion. */
bool transfer_latency(struct loopback *loopback, const struct lookout *lookout, usec_t duration, double *ret);
