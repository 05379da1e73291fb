#include "daemon/poll/cadence.h"

/* Longer than any scrape interval that Prometheus's staleness allows. */
#define MEMORY (5 * MINUTE)

static void start_period(struct cadence *cadence, usec_t now)
{
    usec_t latest = MIN(cadence->interval / 5, SECOND);

    cadence->before[1] = cadence->before[0];
    cadence->after[1] = cadence->after[0];
    cadence->before[0] = 0;
    cadence->after[0] = latest;
    cadence->period_started = now;
}

void cadence_init(struct cadence *cadence, usec_t interval, usec_t now)
{
    *cadence = (struct cadence){.interval = interval};
    start_period(cadence, now);
    start_period(cadence, now);
}

usec_t cadence_next_poll(const struct cadence *cadence, usec_t wall_clock)
{
    /* Timers run on the monotonic clock, so after a small step back the poll in hand may seem still to come. */
    return ((wall_clock + cadence->interval / 50) / cadence->interval + 1) * cadence->interval;
}

void cadence_begin_poll(struct cadence *cadence, usec_t now)
{
    /* Scrapers that have gone are forgotten. */
    if (now - cadence->period_started >= MEMORY)
        start_period(cadence, now);
    cadence->delay = (MAX(cadence->before[0], cadence->before[1]) + MIN(cadence->after[0], cadence->after[1])) / 2;
}

void cadence_note_scrape(struct cadence *cadence, usec_t since_poll, bool published)
{
    /* The limits keep a timer that fires late from dragging the delay along. */
    if (published)
        cadence->after[0] = MIN(cadence->after[0], MAX(since_poll, cadence->delay));
    else
        cadence->before[0] = MAX(cadence->before[0], MIN(since_poll, cadence->delay));
}
