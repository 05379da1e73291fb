#include "daemon/poll/once.h"

#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

#include "daemon/poll/scheduler.h"
#include "lib/util/child.h"
#include "lib/util/log.h"

/* The interval sets how long a poll may take, and a command should not wait longer than by default. */
#define LONGEST_INTERVAL (5 * SECOND)

struct single_poll {
    view_consumer *consume;
    void *data;
    bool quiet;
    sd_event *event;
};

struct ending {
    int status;
    bool stuck;
};

static void on_publish(const struct view *view, void *data)
{
    struct single_poll *single = data;

    sd_event_exit(single->event, single->consume(view, single->data));
}

static struct ending poll_and_consume(const struct plan *plan, struct single_poll *single, int failure_status)
{
    struct scheduler *scheduler = NULL;
    int r = sd_event_new(&single->event);

    if (r < 0 || (r = scheduler_new(single->event, plan, on_publish, single, &scheduler)) < 0 ||
        (r = sd_event_loop(single->event)) < 0)
        log_error("cannot poll: %s", error_text(r));

    struct ending ending = {r < 0 ? failure_status : r, !scheduler_free(scheduler)};
    sd_event_unref(single->event);
    return ending;
}

static _Noreturn void be_child(const struct plan *plan, struct single_poll *single, int failure_status,
                               const struct child *self)
{
    if (single->quiet)
        child_release_streams(log_level >= LOG_DEBUG);

    struct ending ending = poll_and_consume(plan, single, failure_status);
    fflush(NULL);
    if (ending.stuck)
        child_release_streams(false);
    (void)child_send(self, &ending, sizeof(ending));
    if (ending.stuck)
        _exit(ending.status);
    exit(ending.status);
}

static int poll_in_child(struct plan *plan, struct single_poll single, int failure_status)
{
    struct ending ending = {0};
    struct child child;

    plan->only_once = true;
    plan->interval = MIN(plan->interval, LONGEST_INTERVAL);

    int r = child_start(&child);
    if (r < 0)
        return log_failure(failure_status, "cannot start the poll: %s", error_text(r));
    if (child.pid == 0)
        be_child(plan, &single, failure_status, &child);
    if (child_receive(&child, &ending, sizeof(ending), NEVER) == 0 && ending.stuck) {
        child_abandon(&child);
        return ending.status;
    }

    int status = child_wait(&child);
    if (status < 0)
        return log_failure(failure_status, "lost track of the poll: %s", error_text(status));
    if (WIFSIGNALED(status) && WTERMSIG(status) != SIGPIPE)
        log_error("the poll was ended by signal %d", WTERMSIG(status));
    return WIFEXITED(status) ? WEXITSTATUS(status) : failure_status;
}

int poll_once(struct plan *plan, view_consumer *consume, void *data, int failure_status)
{
    return poll_in_child(plan, (struct single_poll){consume, data}, failure_status);
}

int poll_once_quietly(struct plan *plan, view_consumer *consume, void *data, int failure_status)
{
    return poll_in_child(plan, (struct single_poll){consume, data, .quiet = true}, failure_status);
}
