/* Asks for a function's firmware reporters on a thread of its own, so that one in recovery holds up no other. */
#pragma once

#include "lib/node/devlink.h"

struct reporter_answers {
    int results[FIRMWARE_REPORTERS];
    struct reporter_reading readings[FIRMWARE_REPORTERS];
};

struct reporter_query;

/*
 * Starts a query in `*query`, which is NULL at first. -EBUSY if the last one is still waiting. If that has ended, its
 * answers are too old to use.
 */
int reporter_query_start(struct reporter_query **query, const char *address);

/* Waits until the monotonic `deadline`. -EBUSY if that passes; otherwise the query is over, and NULL. */
int reporter_query_finish(struct reporter_query **query, usec_t deadline, struct reporter_answers *ret);

/* Does not wait. */
void reporter_query_abandon(struct reporter_query **query);

/* Whether any thread is still in the kernel, even for a query that was abandoned. */
bool reporter_queries_are_waiting(void);
