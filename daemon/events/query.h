/* What `events` and /events ask for, and their answers. */
#pragma once

#include "daemon/events/file.h"
#include "lib/util/times.h"

struct event_query {
    struct time_span span;
    char device[256]; /* a name, PCI address or pattern; empty for all */
    int port;
    bool as_json;
    bool is_device_known; /* set with the answer: some event, at whatever time, is about it */
};

/* Each text may be NULL. On failure, appends a sentence that says what is wrong. */
int event_query_parse(struct event_query *query, const char *since, const char *until, const char *target, usec_t now,
                      struct buffer *complaint);

/* Appends the events, oldest first, and returns how many there are. */
int event_query_answer(struct event_query *query, struct event_reader *reader, struct buffer *out);

/* Completes "The events cannot be read: ". */
const char *event_error_text(int error);
