/* Waits longer and longer, counted in polls, before repeating what failed: a failing read may fill the kernel log. */
#pragma once

#include "lib/util/shortage.h"

/* A device's own count of polls. */
struct rounds {
    uint64_t current;  /* from 1 */
    uint64_t forgiven; /* the device recovered in this poll, so earlier failures deserve a new try */
};

struct backoff {
    uint64_t failed_in;
    unsigned wait;
    int error;
};

#define LONGEST_BACKOFF 32

/* 0 if it is time to try; otherwise the error of the last try. */
static inline int backoff_check(const struct backoff *backoff, const struct rounds *rounds)
{
    bool waiting = backoff->failed_in > rounds->forgiven && rounds->current < backoff->failed_in + backoff->wait;

    return waiting ? backoff->error : 0;
}

/* Records the result of a try, and returns it. */
static inline int backoff_record(struct backoff *backoff, const struct rounds *rounds, int result, unsigned longest)
{
    /* The driver was never asked. */
    if (is_want_of_descriptors(result))
        return shortage_note(result);
    if (result < 0)
        *backoff = (struct backoff){rounds->current, MIN(MAX(backoff->wait * 2, 1), longest), result};
    else
        *backoff = (struct backoff){0};
    return result;
}
