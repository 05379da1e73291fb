/* The last events, in memory. */
#pragma once

#include "daemon/events/event.h"

/* Zeroed but for `limit`, it is empty. */
struct recent_events {
    size_t limit;
    struct buffer items; /* oldest first */
};

/*
 * Adds a copy, or replaces the event with that id. When the list is full the oldest event goes, but a subject that has
 * half of the list gives up its own.
 */
void recent_put(struct recent_events *recent, const struct event *event);
void recent_done(struct recent_events *recent);

/* `recent` may be NULL. Event 0 is the newest. It is valid until the next change. */
size_t recent_count(const struct recent_events *recent);
const struct event *recent_event(const struct recent_events *recent, size_t index);

/* Appends a line for each, oldest first. */
int recent_encode(const struct recent_events *recent, struct buffer *out);
