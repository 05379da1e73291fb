/* Turns the readings of a hardware counter, which may wrap or be cleared, into a 64-bit total that only
 * rises. */
#pragma once

#include "lib/base.h"

/* For a counter that is 64 bits wide, or that sticks at its ceiling. */
#define NEVER_WRAPS 0

/* Zeroed, it starts at its first reading. */
struct counter {
    uint64_t total, reading;
    uint64_t step; /* the last increase, as a measure of how fast it runs */
    bool started;
};

/* Whether `reading` is a fall that no wrap at `wrap_bits` explains. */
bool counter_was_reset(const struct counter *counter, uint64_t reading, unsigned wrap_bits);

/* Takes a reading and returns the total. After a reset, the reading is what has been counted since. */
uint64_t counter_update(struct counter *counter, uint64_t reading, unsigned wrap_bits);

/* Takes the first reading from another source, without counting the difference between the two. */
uint64_t counter_rebase(struct counter *counter, uint64_t reading);
