/*
 * When to poll and when to publish.
 *
 * Polls fall on multiples of the interval on the wall clock, so that all nodes of a cluster are interrupted together.
 * Results are published a little later. A scraper that arrived just then would get data sometimes new and sometimes a
 * whole interval old, which bends rate() by that interval. So publication keeps to the middle of the gap between the
 * scrapes seen on either side of it. It never crosses one, and each scraper's data keeps a constant age.
 */
#pragma once

#include "lib/util/base.h"
#include "lib/util/clock.h"

struct cadence {
    usec_t interval;
    usec_t delay; /* from the start of the present poll to its publication */
    /* The nearest scrapes before and after publication, as time since the poll: in this period and the last. */
    usec_t before[2], after[2];
    usec_t period_started;
};

void cadence_init(struct cadence *cadence, usec_t interval, usec_t now);

/* The wall-clock time of the next poll. */
usec_t cadence_next_poll(const struct cadence *cadence, usec_t wall_clock);

/* Sets the delay for the poll that begins now. */
void cadence_begin_poll(struct cadence *cadence, usec_t now);

/* A scrape came `since_poll` after the latest poll began, and was or was not given that poll's results. */
void cadence_note_scrape(struct cadence *cadence, usec_t since_poll, bool published);
