/* The words in which a collector's parts say when they are due. daemon/poll/pace.c acts on them. */
#pragma once

#include "lib/util/clock.h"

/* So much time or so many polls, whichever passes first. One that is 0 does not count. */
struct period {
    usec_t time;
    unsigned polls;
};

#define EVERY_POLL                                                                                                     \
    {                                                                                                                  \
        .polls = 1                                                                                                     \
    }

/* A change makes a part due, drops its old samples, and ends a back-off. */
enum part_moment {
    /* A change: the port's link trained again or changed state. For a part about a device, any port's. */
    ON_LINK_CHANGE = 1 << 0,
    /* The same for samples that describe the link: they go with it, and nothing is read while it is down. */
    WHILE_LINK_UP = 1 << 1,
    /* A change: files came or went in the device's folder. For the node, a device came or went. */
    ON_DEVICE_CHANGE = 1 << 2,
    /* One change brings others, so it is also due 1, 2, 4 and 8 polls later. */
    AND_SETTLING = 1 << 3,
    /* A routine reading waits, by up to half its period, for a poll that has no other occasional reading. */
    IN_SPARE_POLL = 1 << 4,
    /* It does real work, which nodes should not do together: its waits vary by a tenth, and no check can hurry it. */
    AT_OWN_PACE = 1 << 5,
    /* Its period is only there to spare firmware. On a recording, or if `intervals` names it, it is always due. */
    SPARES_FIRMWARE = 1 << 6,
};

enum retry {
    NO_RETRY,
    RETRY_NEXT_POLL,    /* not counted as a failure: nothing was tried, or the value moves too fast to wait */
    RETRY_BACKING_OFF,  /* after 1, 2, 4… polls, up to the part's `longest_backoff` */
    RETRY_WHEN_ALLOWED, /* the same, but at least every 32 polls: we lack access, and so a try costs nothing */
    RETRY_AFTER_QUIET,  /* after the part's `quiet`, which no change cuts short */
    RETRY_ON_CHANGE,
};
