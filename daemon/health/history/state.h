/* The state directory, and the clock by which the history is kept. All but state_now() and state_decode() may block. */
#pragma once

#include "daemon/health/history/history.h"

#define HISTORY_FILE "history.json"
#define HISTORY_LOCK "history.lock"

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

/* Loading is in two steps, so that the first can be left to another thread. No file is an empty history. */
int state_read(const struct state *state, struct buffer *text);
/* Takes what state_read() returned. A file that is refused leaves an empty history that knows so. */
int state_decode(const struct state *state, int read_result, const struct buffer *text, struct history *history);
int state_load(const struct state *state, struct history *history);

/* Whether a failure to load is the file's own, as opposed to one that may pass. */
bool state_is_refused(int error);
void state_describe_failure(const struct state *state, int error, char *sentence, size_t size);

/* Moves a file that was refused out of the way of the next save. Needs the lock. */
int state_set_aside(const struct state *state);

/* Needs the lock. */
int state_write(const struct state *state, const struct buffer *text);
