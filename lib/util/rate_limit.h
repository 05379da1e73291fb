/* Lets a burst through, and after it one thing in each interval. */
#pragma once

#include "lib/util/base.h"
#include "lib/util/clock.h"

/*
 * Returns whether `cost` more may pass now. `drained_at`, 0 at first, is when all that has passed would have done so
 * at the steady rate.
 */
static inline bool rate_limit_spend(usec_t *drained_at, usec_t now, unsigned cost, usec_t spacing, unsigned burst)
{
    usec_t later = MAX(*drained_at, now) + cost * spacing;

    if (later > now + burst * spacing)
        return false;
    *drained_at = later;
    return true;
}
