/* All that the checks have to say, and the one verdict that follows from it. */
#pragma once

#include "daemon/health/history/history.h"

/* In the order in which they are listed. */
enum standing {
    STANDING_RAISED,
    STANDING_PENDING, /* a fault that has not yet outlasted the hold time or the grace period */
    STANDING_DOUBT,   /* evidence is due and missing */
    STANDING_SILENCED,
    STANDING_NOTE,
    STANDING_NOT_MADE,
    STANDINGS,
};

/* All text is printable UTF-8. */
struct finding {
    enum standing standing;
    const struct check *check; /* NULL for a doubt about the whole view */
    enum status severity;
    enum cause cause;                   /* of one that is pending, or a doubt */
    const struct device_record *record; /* NULL for the node */
    const char *device;                 /* its label */
    int port;                           /* NO_PORT for a device or the node */
    char *message;      /* whole sentences: what was seen, what was expected and what to try; NULL if not made */
    const char *reason; /* of its silence, or why it is not made; may be NULL */
    usec_t since;       /* wall clock; 0 if it has none */
    usec_t until;       /* likewise, the end of its silence */
    size_t order;
};

/* Zeroed, it is empty. */
struct findings {
    struct finding *items; /* valid after findings_sort(); by standing, then worst first */
    size_t count;
    bool is_incomplete; /* memory ran out */
    struct buffer storage;
};

/* Takes over the message. */
void findings_add(struct findings *findings, struct finding finding);
void findings_sort(struct findings *findings);
void findings_done(struct findings *findings);

/* What a verdict is about: the node if `device` is NULL, or else the devices or ports that a target names. */
struct scope {
    const struct history *history;
    const char *device;
    int port;
};

#define WHOLE_NODE (&(const struct scope){.port = NO_PORT})

bool scope_has(const struct scope *scope, const struct device_record *record, int port);
/* A part of the node also has the findings on what it depends on, such as the driver, but not on the node's counts. */
bool scope_has_finding(const struct scope *scope, const struct finding *finding);

struct verdict {
    enum status status; /* the worst finding; without one, unknown if there is a doubt */
    size_t raised_count;
    const struct finding *worst; /* that is raised, or NULL */
    const struct finding *doubt; /* the first reason why a fault may have gone unseen, or NULL */
};

struct verdict verdict_of(const struct findings *findings, const struct scope *scope);

/* Appends the doubt as a sentence. */
void verdict_add_doubt(const struct verdict *verdict, struct buffer *out);
