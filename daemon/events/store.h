/* The running daemon's events: in the log, in memory and in their file. Only opening it waits for the disk. */
#pragma once

#include "daemon/events/observer.h"
#include "daemon/events/recent.h"
#include "daemon/health/history/state.h"
#include "daemon/poll/background.h"

struct event_store {
    struct observer observer;
    struct recent_events recent, unsaved;
    const struct state *state; /* for its folder and its clock */
    bool may_write;            /* for the owner to set, once the history's lock is ours */

    bool has_started, has_news, is_failing;
    usec_t tried_at, stop_deadline; /* monotonic */
    struct recent_events saving;

    /* All below is the worker's while that is under way. */
    struct background background;
    struct buffer lines, seen_text;
    bool has_tidied, has_appended;
    int result;
};

/* Call event_store_done() even after a failure. */
int event_store_open(struct event_store *store, sd_event *event, const struct state *state);

void event_store_look(struct event_store *store, const struct health *health);
void event_store_note_edit(struct event_store *store, const struct edit *edit, const char *report);

/* Appends a line for each event that may not be in the file yet. */
int event_store_encode_unsaved(const struct event_store *store, struct buffer *out);

/* Starts the last save, for which event_store_done() waits up to a second from now. */
void event_store_stop(struct event_store *store);
/* False if it is stuck on the disk. */
bool event_store_done(struct event_store *store);

/* For an edit that was made with no daemon running, under the history's lock. */
void record_edit_without_daemon(const struct state *state, const struct edit *edit, const char *report, bool is_live);
