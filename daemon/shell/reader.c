#include "daemon/shell/reader.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

#include "daemon/control/client.h"
#include "daemon/poll/descriptors.h"
#include "daemon/poll/scheduler.h"
#include "daemon/poll/timer.h"
#include "daemon/shell/watch.h"
#include "lib/metrics/totals.h"

#define MOST_STARTS 10

struct service {
    struct watch *watch;
    struct scheduler *scheduler;
    struct facts facts;
    bool has_facts;
    sd_event_source *idle_timer;
};

static void on_publish(const struct view *view, void *data)
{
    struct service *service = data;

    if (!view->ready)
        return;
    (void)facts_gather(&service->facts, view, 0);
    watch_publish(service->watch, &service->facts, service->scheduler);
    service->has_facts = true;
}

static void serve_watch(struct call call, UNUSED const char *name, UNUSED json_object *arguments, void *data)
{
    struct service *service = data;

    timer_arm(service->idle_timer, monotonic_now() + WATCH_LINGER);
    if (service->has_facts)
        call_answer(call, watch_frame(service->watch));
    else
        call_answer_result(call, -EAGAIN, NULL);
}

static int on_idle(sd_event_source *timer, UNUSED uint64_t due, UNUSED void *data)
{
    return sd_event_exit(sd_event_source_get_event(timer), 0);
}

/* It must neither hold the terminal or a pipe, nor get their signals. */
static void detach(void)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH};
    int nowhere = open("/dev/null", O_RDWR | O_CLOEXEC);

    setsid();
    FOREACH (number, signals)
        signal(*number, SIG_DFL);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(nowhere, fd);
}

/* Nothing is freed, since a worker may be stuck in it. The socket is, for a successor. */
static _Noreturn void serve(struct plan *plan, const char *path)
{
    static const struct request_kind requests[] = {{"watch", serve_watch, true}, {0}};
    struct service service = {0};
    struct control *control = NULL;
    sd_event *event;

    detach();
    plan->enabled &= collectors_of_watch();
    make_room_for_kept_files(plan->host);
    if (sd_event_new(&event) >= 0 && (control = control_new(event, path, requests, &service)) &&
        control_listen(control) == 0 && (service.watch = watch_new(event, plan)) &&
        timer_new(event, &service.idle_timer, on_idle, NULL) >= 0 &&
        scheduler_new(event, plan, on_publish, &service, &service.scheduler) >= 0) {
        timer_arm(service.idle_timer, monotonic_now() + WATCH_LINGER);
        (void)sd_event_loop(event);
    }
    control_free(control);
    _exit(EXIT_SUCCESS);
}

/* Only watchers who would read the same things can share. */
static void choose_path(struct reader *reader)
{
    const struct plan *plan = reader->plan;
    const struct host *host = plan->host;
    CLEANUP(names_done) struct names devices = {0};
    AUTO_FREE char *root = realpath(host->sys.root, NULL);
    char settings[100];

    snprintf(settings, sizeof(settings), VERSION " %" PRIu64 " %" PRIx64 " %d", plan->interval, plan->enabled,
             full_virtual_functions);
    uint64_t key = total_key_with(total_key_with(0, settings), root ? root : host->sys.root);
    if (host->include || host->exclude)
        (void)host_list_devices(host, &devices);
    FOREACH_N (device, devices.items, devices.count)
        key = total_key_with(key, *device);
    snprintf(reader->path, sizeof(reader->path), "@hca_exporter/top/%ju/%016" PRIx64, (uintmax_t)geteuid(), key);
}

static int start(struct reader *reader)
{
    if (reader->started_at != 0 && monotonic_now() < reader->started_at + SECOND)
        return -EAGAIN;
    if (reader->starts++ == MOST_STARTS)
        return -ECHILD;
    reader->started_at = monotonic_now();
    signal(SIGCHLD, SIG_IGN);
    if (fork() == 0)
        serve(reader->plan, reader->path);
    return -EAGAIN;
}

int reader_ask(struct reader *reader, usec_t timeout, json_object **ret)
{
    if (!*reader->path)
        choose_path(reader);

    int r = control_ask(reader->path, "watch", NULL, timeout, ret);
    /* Another user has taken the name, so this watcher gets a reader to itself. */
    if (r == -EPERM)
        snprintf(reader->path, sizeof(reader->path), "@hca_exporter/top/%jd/%" PRIu64, (intmax_t)getpid(),
                 monotonic_now());
    if (r == -ENOENT || r == -EPERM)
        return start(reader);
    reader->starts = 0;
    return r;
}
