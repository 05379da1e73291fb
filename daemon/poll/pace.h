/* Decides when one part of a collector reads one subject. It touches neither a clock nor a device. */
#pragma once

#include "collectors/collector.h"

/* All that a part may be told to follow. What it does not follow stays 0. */
struct changes {
    uint64_t link, device, sign;
    bool link_is_down;
};

/* One chance to read. */
struct occasion {
    usec_t now;
    usec_t slack;  /* what is due this soon is read now, rather than a whole poll late */
    uint64_t poll; /* from 1 */
    struct changes changes;
    bool asked;     /* by a check */
    bool recovered; /* the device answers again, so earlier failures deserve a new try */
    bool is_busy;   /* this poll has another occasional reading */
    bool is_only;   /* there will be no other */
};

/* Zeroed, it has seen nothing. */
struct pace {
    enum wait {
        WAIT_UNSEEN,
        WAIT_AFTER_CHANGE,
        WAIT_ROUTINE,
        WAIT_BACKING_OFF,
        WAIT_STOPPED,
    } wait;
    unsigned failures;
    struct changes seen;
    uint64_t changed_in, due_in; /* polls */
    usec_t due_at, quiet_until;
};

enum step {
    STEP_KEEP,   /* the last samples stand */
    STEP_DROP,   /* they are out of date, and no others are to be expected */
    STEP_WAIT,   /* they are out of date, and a reading will follow */
    STEP_READ,   /* then call pace_record() */
    STEP_REREAD, /* the same, as a matter of routine */
};

enum step pace_next(struct pace *pace, const struct collector_part *part, const struct occasion *occasion);
void pace_record(struct pace *pace, const struct collector_part *part, const struct occasion *occasion,
                 enum retry retry);
