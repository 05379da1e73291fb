/* Spaces out work that a collector need not do on every run. */
#pragma once

#include "lib/util/base.h"
#include "lib/util/clock.h"

/* Zeroed, the work is due. */
struct pace {
    unsigned runs_left;
    usec_t latest; /* monotonic */
};

/* Call on each run. True once in `runs`, and however slow the polls are, as often as at the default interval. */
static inline bool pace_is_due(struct pace *pace, usec_t now, unsigned runs)
{
    const usec_t default_interval = 5 * SECOND;

    if (pace->runs_left > 0 && now < pace->latest) {
        pace->runs_left--;
        return false;
    }
    *pace = (struct pace){runs - 1, now + runs * default_interval};
    return true;
}
