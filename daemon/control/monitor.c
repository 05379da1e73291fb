#include "daemon/control/monitor.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <systemd/sd-daemon.h>

#include "daemon/cli/settings.h"
#include "daemon/health/history/state.h"
#include "daemon/health/report/log.h"
#include "lib/util/log.h"

#define RETRY_INTERVAL MINUTE
#define FLUSH_TIMEOUT (5 * SECOND)

/* In both, all but `started` is the worker's while the work is busy. */
struct save {
    struct work work;
    bool started, set_aside;
    struct state *state;
    struct buffer text;
    int result;
};

struct reload {
    struct work work;
    bool started;
    struct config config;
    int result;
};

struct monitor {
    struct health health;
    struct config config;
    struct state state;
    struct plan *plan;
    const struct view *view;
    verdict_listener *listen;
    void *listener_data;

    struct workers *workers;
    sd_event_source *progress;
    struct save save;
    struct reload reload;
    usec_t retry_at;
    bool reload_wanted;
    struct journal journal;
};

static void run_save(struct work *work)
{
    struct save *save = (struct save *)(void *)work;

    save->result = state_lock(save->state, true);
    if (save->result == 0 && save->set_aside && (save->result = state_set_aside(save->state)) == 0)
        save->set_aside = false;
    if (save->result == 0)
        save->result = state_write(save->state, &save->text);
}

static void run_reload(struct work *work)
{
    struct reload *reload = (struct reload *)(void *)work;

    reload->result = config_load(&reload->config, settings_config_file());
}

static void start(struct monitor *monitor, struct work *work)
{
    workers_submit(monitor->workers, work);
    workers_start(monitor->workers);
}

static void start_save(struct monitor *monitor)
{
    struct save *save = &monitor->save;
    const struct moment moment = state_now(&monitor->state);

    if (save->started || !monitor->state.directory || !monitor->health.history.changed ||
        monotonic_now() < monitor->retry_at)
        return;
    buffer_done(&save->text);
    if (history_encode(&monitor->health.history, &moment, &save->text) < 0)
        return;
    monitor->health.history.changed = false;
    save->started = true;
    start(monitor, &save->work);
}

static void finish_save(struct monitor *monitor)
{
    char *note = monitor->health.notes[NOTE_HISTORY_SAVE];
    bool failed_before = *note;
    int r = monitor->save.result;

    monitor->save.started = false;
    *note = '\0';
    if (r == 0) {
        if (failed_before)
            log_info("saving the history recovered");
        return;
    }
    snprintf(note, SENTENCE_SIZE, "The history cannot be saved in %s (%s), so a restart forgets it.",
             monitor->state.directory, r == -EWOULDBLOCK ? "another hca_exporter uses it" : error_text(r));
    if (!failed_before)
        log_warning("%s", note);
    monitor->health.history.changed = true;
    monitor->retry_at = monotonic_now() + RETRY_INTERVAL;
}

static void evaluate(struct monitor *monitor)
{
    if (monitor->view) {
        health_evaluate(&monitor->health, monitor->view, state_now(&monitor->state).now);
        journal_update(&monitor->journal, &monitor->health);
        monitor->listen(&monitor->health, monitor->listener_data);
    }
    start_save(monitor);
}

void monitor_publish(struct monitor *monitor, const struct view *view)
{
    monitor->view = view;
    evaluate(monitor);
}

int monitor_clear(struct monitor *monitor, const char *target)
{
    int r = history_forget(&monitor->health.history, target);

    if (r == 0) {
        log_info("cleared the history of %s", target ? target : "every device");
        monitor->retry_at = 0;
        evaluate(monitor);
    }
    return r;
}

void monitor_reload(struct monitor *monitor)
{
    /* The file may have changed again since the reload in hand read it. */
    monitor->reload_wanted = monitor->reload.started;
    if (monitor->reload.started)
        return;
    /* Before the first verdict systemd still awaits the start, which a reload must not end. */
    if (monitor->view)
        sd_notifyf(false, "RELOADING=1\nMONOTONIC_USEC=%" PRIu64, monotonic_now());
    monitor->reload.started = true;
    start(monitor, &monitor->reload.work);
}

static void finish_reload(struct monitor *monitor)
{
    struct reload *reload = &monitor->reload;
    char *note = monitor->health.notes[NOTE_CONFIG];

    reload->started = false;
    *note = '\0';
    if (reload->result < 0) {
        snprintf(note, SENTENCE_SIZE, "The earlier configuration stays in use: %s", reload->config.document.error);
        log_error("%s", note);
    } else {
        struct config old = monitor->config;

        monitor->config = reload->config;
        reload->config = old;
        settings_apply_config(monitor->plan, &monitor->config);
    }
    /* The old verdict points into the old configuration. */
    evaluate(monitor);
    config_done(&reload->config);
    if (reload->result == 0 && settings_config_file())
        log_info("reloaded %s", settings_config_file());
    if (monitor->view)
        sd_notify(false, "READY=1");
    if (monitor->reload_wanted)
        monitor_reload(monitor);
}

static int on_progress(UNUSED sd_event_source *source, int fd, UNUSED uint32_t events, void *data)
{
    struct monitor *monitor = data;
    eventfd_t count;

    eventfd_read(fd, &count);
    if (monitor->save.started && !monitor->save.work.busy) {
        finish_save(monitor);
        start_save(monitor);
    }
    if (monitor->reload.started && !monitor->reload.work.busy)
        finish_reload(monitor);
    return 0;
}

static void load_history(struct monitor *monitor)
{
    struct health *health = &monitor->health;

    /* At once, so that `clear` cannot change the file behind our back. A failure shows at the first save. */
    if (monitor->state.directory)
        (void)state_lock(&monitor->state, true);
    if (state_load(&monitor->state, &health->history, health->notes[NOTE_HISTORY_LOAD]) < 0) {
        log_warning("%s", health->notes[NOTE_HISTORY_LOAD]);
        monitor->save.set_aside = health->history.changed = true;
    }
    health_begin(health, state_now(&monitor->state).now, monitor->state.boot_id);
    /* A recording has no boot to finish, so only its own uptime can put it in a grace period. */
    if (!monitor->plan->host->live)
        health->history.loaded_at = health->history.booted_at = 0;
}

int monitor_new(sd_event *event, struct plan *plan, struct config *config, verdict_listener *listen, void *data,
                struct monitor **ret)
{
    struct monitor *monitor = calloc(1, sizeof(*monitor));

    if (!monitor)
        return -ENOMEM;
    *monitor = (struct monitor){
        .health = {.config = &monitor->config, .has_config_file = settings_config_file()},
        .config = *config,
        .plan = plan,
        .listen = listen,
        .listener_data = data,
        .workers = workers_new(event),
        .save = {.work.run = run_save, .state = &monitor->state},
        .reload.work.run = run_reload,
    };
    *config = default_config;
    state_init(&monitor->state, settings_state_directory(plan->host), plan->host);

    int r = monitor->workers ? sd_event_add_io(event, &monitor->progress, workers_progress_fd(monitor->workers),
                                               EPOLLIN, on_progress, monitor)
                             : -ENOMEM;
    if (r < 0) {
        monitor_free(monitor);
        return r;
    }
    workers_want_progress(monitor->workers, true);
    load_history(monitor);
    *ret = monitor;
    return 0;
}

static void await_save(struct monitor *monitor, usec_t deadline)
{
    struct pollfd progress = {workers_progress_fd(monitor->workers), POLLIN};
    eventfd_t count;

    for (usec_t now; monitor->save.work.busy && (now = monotonic_now()) < deadline;)
        if (poll(&progress, 1, (int)((deadline - now) / MILLISECOND) + 1) > 0)
            eventfd_read(progress.fd, &count);
    if (monitor->save.started && !monitor->save.work.busy)
        finish_save(monitor);
}

/* Even if nothing changed: the wall clock may have been set since, and the next boot measures ages by it. */
static void flush(struct monitor *monitor)
{
    usec_t deadline = monotonic_now() + FLUSH_TIMEOUT;

    await_save(monitor, deadline);
    monitor->health.history.changed = true;
    monitor->retry_at = 0;
    start_save(monitor);
    await_save(monitor, deadline);
}

bool monitor_free(struct monitor *monitor)
{
    if (!monitor)
        return true;
    if (monitor->view)
        flush(monitor);
    sd_event_source_unref(monitor->progress);
    /* A stuck thread can keep the process alive for minutes, and a successor needs the lock. */
    if (!monitor->save.work.busy)
        state_done(&monitor->state);
    if (!workers_free(monitor->workers))
        return false;
    journal_done(&monitor->journal);
    health_done(&monitor->health);
    config_done(&monitor->config);
    config_done(&monitor->reload.config);
    buffer_done(&monitor->save.text);
    free(monitor);
    return true;
}
