/* One thing that happened, and the line of JSON in which it is stored and served. */
#pragma once

#include "daemon/health/status.h"
#include "lib/util/clock.h"
#include "lib/util/json.h"
#include "lib/util/target.h"

enum event_kind {
    EVENT_LINK_DOWN,
    EVENT_LINK_UP,
    EVENT_LINK_CHANGED,
    EVENT_ERRORS,
    EVENT_DEVICE_ADDED,
    EVENT_DEVICE_REMOVED,
    EVENT_DEVICE_CHANGED,
    EVENT_FIRMWARE,
    EVENT_DRIVER,
    EVENT_KERNEL,
    EVENT_FINDING,
    EVENT_RESOLVED,
    EVENT_CLEARED,
    EVENT_RETIRED,
    EVENT_SILENCED,
    EVENT_STARTED,
    EVENT_STOPPED,
    EVENT_KINDS,
};

extern const char *const event_kind_names[EVENT_KINDS];

#define MOST_RISES 64
#define MOST_JOBS 16
#define LONGEST_EVENT_LINE 16384

struct rise {
    const char *name; /* the kernel's */
    double count;
};

/* All text is printable UTF-8. What an event does not have is NULL or 0. */
struct event {
    enum event_kind kind;
    enum status severity; /* healthy for plain news */
    uint64_t id;          /* a later event with the same one replaces it */

    /* On the wall clock. */
    usec_t time;
    usec_t after; /* if nobody was watching, it happened between this and `time` */
    usec_t until; /* the last rise of a burst */

    const char *device, *pci_address;
    int port;            /* or NO_PORT */
    const char *message; /* whole sentences, which name the subject */
    const char *check, *reason, *what, *from, *to;
    usec_t lasted; /* the outage or the finding that it ends */

    const struct rise *counters;
    size_t counter_count;
    const char *const *jobs;
    size_t job_count;
};

/* The members that are text, under their keys in JSON. */
struct event_text {
    const char *key;
    size_t offset;
};

#define EVENT_TEXTS 8
extern const struct event_text event_texts[EVENT_TEXTS];

const char *event_text(const struct event *event, const struct event_text *member);

/* One allocation, released with free(). NULL without memory. */
struct event *event_copy(const struct event *event);

/* Appends one line. */
int event_encode(const struct event *event, struct buffer *out);

/* Takes a line without its newline. Returns what event_copy() would, or NULL if that is no event. */
struct event *event_decode(const char *line, size_t size);

/* Whether both are about the same port, the same device, or the node. */
bool events_share_subject(const struct event *a, const struct event *b);
