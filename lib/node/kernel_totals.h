/*
 * Counts the lines that the kernel logs from the first look on, whichever reader tells of them. A new reader goes
 * through the old lines again, and has lost those that were overwritten, so its own counts cannot be exported.
 */
#pragma once

#include "lib/node/kernel_log.h"

/* Zeroed, it is ready. */
struct kernel_totals {
    struct kernel_log_cursor cursor; /* what to ask for next */
    bool has_started;                /* a reader has told of everything once */
    bool is_following;               /* the present reader has */
    uint64_t counted_until;          /* the sequence number at which that was last so */
    struct buffer latest;            /* of struct kernel_message */
    struct buffer totals;            /* of uint64_t, in the same order */
};

/* Returns 1 if there may be more news, and 0 if not. -EBADMSG for news that makes no sense. */
int kernel_totals_take(struct kernel_totals *totals, const struct kernel_news *news);

/* The last such line, or NULL, and how many have been counted. */
const struct kernel_message *kernel_totals_find(const struct kernel_totals *totals, const char *address,
                                                enum kernel_message_kind kind, uint64_t *ret_total);
void kernel_totals_done(struct kernel_totals *totals);
