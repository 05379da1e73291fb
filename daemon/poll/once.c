#include "daemon/poll/once.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "daemon/poll/scheduler.h"
#include "lib/util/file.h"
#include "lib/util/log.h"

/* The interval sets how long a poll may take, and a command should not wait longer than by default. */
#define LONGEST_INTERVAL (5 * SECOND)

struct errand {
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
    struct errand *errand = data;

    sd_event_exit(errand->event, errand->consume(view, errand->data));
}

static struct ending run_errand(const struct plan *plan, struct errand *errand, int failure_status)
{
    struct scheduler *scheduler = NULL;
    int r = sd_event_new(&errand->event);

    if (r < 0 || (r = scheduler_new(errand->event, plan, on_publish, errand, &scheduler)) < 0 ||
        (r = sd_event_loop(errand->event)) < 0)
        log_error("cannot poll: %s", error_text(r));

    struct ending ending = {r < 0 ? failure_status : r, !scheduler_free(scheduler)};
    sd_event_unref(errand->event);
    return ending;
}

static _Noreturn void be_child(const struct plan *plan, struct errand *errand, int failure_status, int to_parent)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (errand->quiet) {
        AUTO_CLOSE int nowhere = open("/dev/null", O_RDWR | O_CLOEXEC);

        for (int fd = STDIN_FILENO; fd <= (log_level < LOG_DEBUG ? STDERR_FILENO : STDOUT_FILENO); fd++)
            dup2(nowhere, fd);
    }

    struct ending ending = run_errand(plan, errand, failure_status);
    fflush(NULL);
    /* Whoever reads our output waits for every holder of it to let go. */
    for (int fd = STDIN_FILENO; ending.stuck && fd <= STDERR_FILENO; fd++)
        close(fd);
    (void)write_fully(to_parent, &ending, sizeof(ending));
    if (ending.stuck)
        _exit(ending.status);
    exit(ending.status);
}

static int send_child(struct plan *plan, struct errand errand, int failure_status)
{
    struct ending ending = {0};
    int channel[2], status;

    plan->only_once = true;
    plan->interval = MIN(plan->interval, LONGEST_INTERVAL);
    fflush(NULL);
    signal(SIGCHLD, SIG_DFL); /* If it came to us ignored, there would be no status to wait for. */
    pid_t child = pipe2(channel, O_CLOEXEC) < 0 ? -1 : fork();
    if (child < 0)
        return log_failure(failure_status, "cannot start the poll: %s", error_text(-errno));
    if (child == 0)
        be_child(plan, &errand, failure_status, channel[1]);

    close(channel[1]);
    bool stuck = read(channel[0], &ending, sizeof(ending)) == sizeof(ending) && ending.stuck;
    close(channel[0]);
    if (stuck)
        return ending.status;
    if (waitpid(child, &status, 0) < 0)
        return log_failure(failure_status, "lost track of the poll: %s", error_text(-errno));
    if (WIFSIGNALED(status) && WTERMSIG(status) != SIGPIPE)
        log_error("the poll was ended by signal %d", WTERMSIG(status));
    return WIFEXITED(status) ? WEXITSTATUS(status) : failure_status;
}

int poll_once(struct plan *plan, view_consumer *consume, void *data, int failure_status)
{
    return send_child(plan, (struct errand){consume, data}, failure_status);
}

int poll_once_quietly(struct plan *plan, view_consumer *consume, void *data, int failure_status)
{
    return send_child(plan, (struct errand){consume, data, .quiet = true}, failure_status);
}
