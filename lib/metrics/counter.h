/* Turns the readings of a hardware counter, which may wrap or be cleared, into a 64-bit total that only rises. */
#pragma once

#include "lib/util/base.h"

/* For a counter that is 64 bits wide, or that sticks at its ceiling. */
#define NEVER_WRAPS 0

/* Zeroed, it starts at its first reading. One that is exported lives in totals.h, or a restart would make it fall. */
struct counter {
    uint64_t total, reading;
    uint64_t step; /* the last increase, as a measure of how fast it runs */
    uint32_t tag;  /* for a group of counters to say what each stands for */
    bool started;
    bool reloaded; /* the device was created again since the last reading, which may or may not have reset it */
};

/* Whether `reading` is a fall that no wrap at `wrap_bits` explains. */
bool counter_was_reset(const struct counter *counter, uint64_t reading, unsigned wrap_bits);

/*
 * Takes a reading and returns the total. After a reset, the reading is what has been counted since. The total falls in
 * one case: if all of the reading is new since a reload, it starts afresh at that reading.
 */
uint64_t counter_update(struct counter *counter, uint64_t reading, unsigned wrap_bits);

/* The same for a part of a sum: returns what the reading adds, which the first time is all of it. */
uint64_t counter_increase(struct counter *counter, uint64_t reading, unsigned wrap_bits);

/* Takes the first reading from another source, without counting the difference between the two. */
uint64_t counter_rebase(struct counter *counter, uint64_t reading);

/*
 * One count that can be read in two ways, such as a 16-bit and a 64-bit register. Either may stick, be cleared or be
 * out of reach for a time, and the other then makes up for it. What both saw is counted once, provided that readings
 * are given in the order in which they were made.
 */
struct twin_counter {
    struct counter views[2]; /* each with the total as of its last reading; the one read last is tagged */
};

static inline uint64_t twin_total(const struct twin_counter *twin)
{
    return MAX(twin->views[0].total, twin->views[1].total);
}

static inline unsigned twin_last_view(const struct twin_counter *twin)
{
    return twin->views[1].tag != 0;
}

/* As counter_update(). The first reading of all starts the total; the other view's first adds nothing. */
uint64_t twin_update(struct twin_counter *twin, unsigned view, uint64_t reading, unsigned wrap_bits);

/* Takes a reading without counting what this view has seen since its last. */
uint64_t twin_rebase(struct twin_counter *twin, unsigned view, uint64_t reading);

static inline bool twin_has_started(const struct twin_counter *twin)
{
    return twin->views[0].started || twin->views[1].started;
}
