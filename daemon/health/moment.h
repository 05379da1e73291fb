/* The clock by which the checks go. */
#pragma once

#include "lib/util/base.h"
#include "lib/util/clock.h"

/* Microseconds since this boot, so that no step of the wall clock moves it. Negative before the boot; 0 for never. */
typedef int64_t instant;
#define FAR_FUTURE (INT64_MAX / 4)

#define BOOT_ID_SIZE 40

/* One moment, on every clock. */
struct moment {
    instant now;
    usec_t wall_clock;
    const char *boot_id; /* empty if unknown */
    instant boot_offset; /* added to the monotonic clock, it gives an instant */
};

/* Whether something happened at all, and less than `window` ago. */
static inline bool is_within(instant at, instant now, usec_t window)
{
    return at != 0 && now - at < (instant)window;
}

static inline usec_t wall_clock_at(const struct moment *moment, instant at)
{
    return (usec_t)MAX((instant)moment->wall_clock + (at - moment->now), 0);
}
