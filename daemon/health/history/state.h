/* The state directory, and the clock by which the history is kept. All but state_now() may block on the disk. */
#pragma once

#include "daemon/health/health.h"
#include "daemon/health/history/json.h"

struct state {
    const char *directory; /* NULL: nothing is kept */
    char path[PATH_MAX];
    int lock; /* held by whoever may write */
    char boot_id[BOOT_ID_SIZE];
    instant boot_offset; /* from the monotonic clock to the watched node's uptime */
};

/* `directory` must outlive the state. */
void state_init(struct state *state, const char *directory, const struct host *host);
void state_done(struct state *state);

struct moment state_now(const struct state *state);

/*
 * Takes the right to write, or returns -EWOULDBLOCK while a daemon has it. Only a daemon creates the folder and the
 * lock, which must belong to its user.
 */
int state_lock(struct state *state, bool as_daemon);

/* No file is an empty history. Describes a failure in `problem`. */
int state_load(const struct state *state, struct history *history, char problem[static SENTENCE_SIZE]);

/* Moves a file that could not be loaded out of the way of the next save. Needs the lock. */
int state_set_aside(const struct state *state);

/* Needs the lock. */
int state_write(const struct state *state, const struct buffer *text);

/* Makes the checks on one poll, with the saved history if there is any, and saves nothing. */
void health_evaluate_once(struct health *health, const struct view *view, const char *directory);
