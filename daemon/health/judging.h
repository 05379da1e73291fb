/* Makes the checks on one subject: each goes through its silence and the debouncer, and into the results. */
#pragma once

#include "daemon/health/subject.h"
#include "daemon/health/verdict.h"

/* Something that a check wants read in the next poll. */
struct reread {
    const char *device; /* as the view names it; NULL for the node */
    const struct family *family;
};

/* Zeroed, it is empty. */
struct results {
    struct findings findings;
    struct builder samples;
    struct buffer rereads;

    /* Set for each evaluation. */
    struct history *history;
    check_set without_collector;
    usec_t elapsed; /* since the last one */
};

/* Returns the worst of the subject's findings; without one, unknown if it is in doubt. */
enum status judge_subject(struct results *results, const struct subject *subject, struct check_record **records);

/* A doubt about the whole view, which no silence covers. */
void add_doubt(struct results *results, enum cause cause, const char *format, ...) PRINTF_LIKE(3);
