#include "daemon/health/history/state.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>

#include "daemon/health/history/json.h"
#include "lib/util/file.h"
#include "lib/util/log.h"
#include "lib/util/real.h"

/* For a recording that does not say how long its node had been up. */
#define LONG_UPTIME (1000 * HOUR)
#define LONGEST_UPTIME_SECONDS 1e10

void state_init(struct state *state, const char *directory, const struct host *host)
{
    char value[VALUE_SIZE];
    double uptime = 0;

    *state = (struct state){.directory = directory, .lock = -1};
    if (directory)
        snprintf(state->path, sizeof(state->path), "%s/" HISTORY_FILE, directory);
    if (tree_read(&host->proc, value, "sys/kernel/random/boot_id") == 0 && !value[strspn(value, "0123456789abcdef-")])
        text_copy(state->boot_id, sizeof(state->boot_id), value);
    if (host->live)
        uptime = to_seconds(clock_read(CLOCK_BOOTTIME));
    else if (tree_read(&host->proc, value, "uptime") == 0)
        uptime = strtod(value, NULL);
    if (!(uptime > 0 && uptime < LONGEST_UPTIME_SECONDS)) {
        uptime = to_seconds(LONG_UPTIME);
        state->boot_id[0] = '\0';
    }
    state->boot_offset = (instant)nearest(uptime * SECOND) - (instant)monotonic_now();
}

void state_done(struct state *state)
{
    close_descriptor(&state->lock);
}

struct moment state_now(const struct state *state)
{
    return (struct moment){(instant)monotonic_now() + state->boot_offset, clock_read(CLOCK_REALTIME), state->boot_id,
                           state->boot_offset};
}

int state_lock(struct state *state, bool as_daemon)
{
    char path[PATH_MAX];

    if (state->lock >= 0)
        return 0;
    if (snprintf(path, sizeof(path), "%s/" HISTORY_LOCK, state->directory) >= (int)sizeof(path))
        return -ENAMETOOLONG;
    if (as_daemon && mkdir(state->directory, 0755) < 0 && errno != EEXIST)
        return -errno;

    /* Whoever can open it can hold it, so others may not even read it. */
    int fd = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | (as_daemon ? O_CREAT : 0), 0600);
    if (fd < 0)
        return errno == ENOENT && !as_daemon ? 0 : -errno;

    int r = flock(fd, LOCK_EX | LOCK_NB) < 0 ? -errno : 0;
    if (r < 0)
        close_descriptor(&fd);
    else
        remove_unfinished(state->path);
    state->lock = fd;
    return r;
}

int state_read(const struct state *state, struct buffer *text)
{
    struct stat status;

    if (!state->directory)
        return -ENOENT;
    if (stat(state->path, &status) < 0)
        return -errno;
    /* Opening a pipe would wait for good. */
    return S_ISREG(status.st_mode) ? read_file(state->path, text, MAX_HISTORY_SIZE) : -EBADMSG;
}

bool state_is_refused(int error)
{
    return error == -EBADMSG || error == -EFBIG || error == -EPROTONOSUPPORT;
}

int state_decode(const struct state *state, int read_result, const struct buffer *text, struct history *history)
{
    const struct moment moment = state_now(state);

    if (read_result == -ENOENT || read_result == -ENOTDIR)
        return 0;

    int r = read_result < 0 ? read_result : history_decode(history, &moment, text->data, text->size);
    history->was_refused |= state_is_refused(r);
    return r;
}

int state_load(const struct state *state, struct history *history)
{
    CLEANUP(buffer_done) struct buffer text = {0};

    return state_decode(state, state_read(state, &text), &text, history);
}

void state_describe_failure(const struct state *state, int error, char *sentence, size_t size)
{
    if (!state_is_refused(error))
        snprintf(sentence, size, "The history in %s cannot be read: %s.", state->path, error_text(error));
    else
        snprintf(sentence, size, "The history in %s is not used: it is %s.", state->path,
                 error == -EPROTONOSUPPORT ? "of a newer version" : "damaged");
}

int state_set_aside(const struct state *state)
{
    char aside[PATH_MAX + sizeof(".bad")];

    snprintf(aside, sizeof(aside), "%s.bad", state->path);
    return rename(state->path, aside) < 0 && errno != ENOENT ? -errno : 0;
}

int state_write(const struct state *state, const struct buffer *text)
{
    /* Readable by all, for `check` while the daemon is stopped. */
    return replace_file(state->path, text->data, text->size, 0644);
}
