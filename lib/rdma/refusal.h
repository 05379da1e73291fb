/*
 * Some functions have counters that can never be read, and log a kernel error for each try. What has never worked is
 * given up after a few tries, until the device or its link changes.
 */
#pragma once

#include <errno.h>

#include "lib/util/backoff.h"

#define FAILURES_BEFORE_GIVING_UP 4

struct refusal {
    uint64_t since;   /* the poll of the first failure */
    uint64_t changes; /* the caller's count of changes at that time */
    unsigned failures;
    int error;
    bool has_worked;
};

/* 0 if a try is in order; otherwise the error for which it was given up. */
static inline int refusal_check(struct refusal *refusal, const struct rounds *rounds, uint64_t changes)
{
    if (refusal->changes != changes || rounds->forgiven > refusal->since)
        *refusal = (struct refusal){.changes = changes, .has_worked = refusal->has_worked};
    return refusal->failures >= FAILURES_BEFORE_GIVING_UP ? refusal->error : 0;
}

/* Records the result of a try, and returns it. */
static inline int refusal_record(struct refusal *refusal, const struct rounds *rounds, int result)
{
    /* These never reached the driver, or came of a value that it gave without complaint. */
    static const int harmless[] = {ENOENT, EMFILE, ENFILE, ENOMEM, EOPNOTSUPP, EBADMSG, ERANGE, ENODATA, EFBIG};
    bool is_refused = result < 0 && !refusal->has_worked;

    FOREACH (error, harmless)
        is_refused &= result != -*error;
    if (is_refused && refusal->error == 0)
        refusal->since = rounds->current;
    refusal->failures = is_refused ? refusal->failures + 1 : 0;
    refusal->error = is_refused ? result : 0;
    refusal->has_worked |= result == 0;
    return result;
}
