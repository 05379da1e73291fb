/* Why an InfiniBand link last went down, by the accounts of both its ends. */
#pragma once

#include "lib/mad/query.h"

/* Where the two ends differ, the later one here is believed: an end that is shut down makes the other lose its lock. */
enum drop_cause {
    DROP_UNKNOWN,
    DROP_SIGNAL_LOST,
    DROP_COMMAND,
    DROP_RESET,
    DROP_UNPLUGGED,
    DROP_MODULE,
    DROP_ERRORS,
    DROP_CAUSES,
};

enum link_end { END_UNKNOWN, END_LOCAL, END_REMOTE, LINK_ENDS };

/* For labels. That of END_UNKNOWN is NULL. */
extern const char *const drop_cause_names[DROP_CAUSES], *const link_end_names[LINK_ENDS];

#define DROP_WORDS_SIZE 100

struct drop {
    enum drop_cause cause;
    enum link_end end;           /* at which it happened */
    char words[DROP_WORDS_SIZE]; /* a clause, such as "the other end was reset"; empty if the cause is unknown */
};

/* From REGISTER_LAST_DROP. -EBADMSG if it makes no sense, and -ENODATA if the link has never dropped. */
int drop_parse(const struct mad_data *page, struct drop *ret);

/* Whether someone meant it, so that it says nothing against the cable. */
static inline bool drop_is_intended(enum drop_cause cause)
{
    return cause == DROP_COMMAND || cause == DROP_RESET;
}
