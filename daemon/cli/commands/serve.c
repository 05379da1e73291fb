/* The daemon: polls, and answers HTTP until it is told to stop. */
#include <signal.h>
#include <stdio.h>
#include <systemd/sd-daemon.h>

#include "daemon/cli/commands/command.h"
#include "daemon/cli/settings.h"
#include "daemon/control/monitor.h"
#include "daemon/poll/descriptors.h"
#include "daemon/shell/ports.h"
#include "daemon/shell/watch.h"
#include "daemon/totals/saver.h"
#include "daemon/web/listen.h"
#include "daemon/web/routes.h"
#include "lib/util/log.h"

static bool only_check_config;

static const struct flag flags[] = {
    {"config.check", NULL, NULL, flag_switch, &only_check_config, "Validate --config.file and exit"},
    {0},
};

struct server {
    struct plan *plan;
    sd_event *event;
    struct http *http;
    struct monitor *monitor;
    struct control *control;
    struct saver *saver;
    struct watch *watch;
    struct buffer ports; /* as JSON; empty until it is asked for */
    struct site site;
};

static void on_publish(const struct view *view, void *data)
{
    struct server *server = data;

    saver_save(server->saver);
    monitor_publish(server->monitor, view);
}

static void serve_check(struct call call, UNUSED const char *name, json_object *arguments, void *server)
{
    monitor_serve_check(((struct server *)server)->monitor, call, arguments);
}

static void serve_edit(struct call call, const char *name, json_object *arguments, void *server)
{
    monitor_serve_edit(((struct server *)server)->monitor, call, name, arguments);
}

static void serve_ports(struct call call, UNUSED const char *name, UNUSED json_object *arguments, void *data)
{
    struct server *server = data;

    if (server->ports.size == 0) {
        CLEANUP(json_release)
        json_object *ports = ports_describe(&server->site.health->facts, !server->plan->host->live);

        if (!ports || json_write(&(struct json_writer){0}, ports, &server->ports) < 0)
            buffer_done(&server->ports);
    }
    call_answer(call, &server->ports);
}

static void serve_watch(struct call call, UNUSED const char *name, UNUSED json_object *arguments, void *server)
{
    call_answer(call, watch_frame(((struct server *)server)->watch));
}

static void serve_events(struct call call, UNUSED const char *name, UNUSED json_object *arguments, void *server)
{
    monitor_serve_events(((struct server *)server)->monitor, call);
}

static const struct request_kind requests[] = {
    {"check", serve_check},      {"events", serve_events},     {"ports", serve_ports},        {"watch", serve_watch},
    {"clear", serve_edit, true}, {"retire", serve_edit, true}, {"silence", serve_edit, true}, {0},
};

static int make_control(struct server *server)
{
    const char *folder = settings_runtime_directory(server->plan->host);
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "%s/" CONTROL_SOCKET, folder ? folder : "");
    server->control = control_new(server->event, folder ? path : NULL, requests, server);
    server->watch = watch_new(server->event, server->plan);
    return server->control && server->watch ? 0 : -ENOMEM;
}

static int show_events(struct server *server)
{
    const struct event_store *store = monitor_events(server->monitor);

    server->site.events = &store->recent;
    server->site.event_pages = event_pages_new(server->event, server->http, store);
    return server->site.event_pages ? 0 : -ENOMEM;
}

static void keep_control_open(struct server *server)
{
    int r = control_listen(server->control);

    if (r < 0)
        log_once(LOG_WARNING, "check and clear cannot reach this daemon: no socket in %s (%s)",
                 settings_runtime_directory(server->plan->host),
                 r == -EADDRINUSE ? "another hca_exporter has it" : error_text(r));
}

static void on_verdict(const struct health *health, void *data)
{
    struct server *server = data;

    pages_publish(&server->site.pages, &health->view, server->plan->interval, monotonic_now());
    status_page_publish(&server->site.status, health, server->site.events, server->plan->interval, monotonic_now());
    buffer_done(&server->ports);
    watch_publish(server->watch, &health->facts, server->site.scheduler);
    keep_control_open(server);
    FOREACH_N (wanted, BUFFER_ITEMS(&health->results.rereads, struct reread),
               BUFFER_COUNT(&health->results.rereads, struct reread))
        scheduler_read_again(server->site.scheduler, wanted->device, wanted->family);
    /* Not sooner, or the first scrape would mark every series stale. */
    if (!server->site.view) {
        http_start(server->http);
        sd_notify(false, "READY=1");
    }
    server->site.view = &health->view;
    server->site.health = health;
}

static int on_stop(sd_event_source *source, UNUSED const struct signalfd_siginfo *signal, UNUSED void *data)
{
    return sd_event_exit(sd_event_source_get_event(source), 0);
}

static int on_reload(UNUSED sd_event_source *source, UNUSED const struct signalfd_siginfo *signal, void *data)
{
    struct server *server = data;

    monitor_reload(server->monitor);
    return 0;
}

/* Before any thread starts, since threads inherit the mask. */
static int watch_signals(struct server *server)
{
    static const struct {
        int signal;
        sd_event_signal_handler_t handle;
    } handlers[] = {{SIGTERM, on_stop}, {SIGINT, on_stop}, {SIGHUP, on_reload}};
    sigset_t signals;
    int r = 0;

    signal(SIGPIPE, SIG_IGN);
    sigemptyset(&signals);
    FOREACH (handler, handlers)
        sigaddset(&signals, handler->signal);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    FOREACH (handler, handlers)
        if (r >= 0)
            r = sd_event_add_signal(server->event, NULL, handler->signal, handler->handle, server);
    return r;
}

static int start(struct server *server, struct config *config)
{
    int r = sd_event_new(&server->event);

    if (r < 0 || (r = watch_signals(server)) < 0 || (r = sd_event_set_watchdog(server->event, true)) < 0)
        return log_failure(r, "cannot set up the event loop: %s", error_text(r));
    r = http_new(server->event, route_request, &server->site, &server->http);
    if (r < 0)
        return r;
    if (!server->plan->host->live)
        log_info("%s is a recording or a sample, not this machine's adapters", server->plan->host->sys.root);

    const struct monitor_setup setup = {server->plan, settings_config_file(),
                                        settings_state_directory(server->plan->host), on_verdict, server};
    r = monitor_new(server->event, &setup, config, &server->monitor);
    if (r >= 0)
        r = make_control(server);
    if (r >= 0)
        r = show_events(server);
    if (r >= 0)
        r = saver_new(server->event, settings_state_directory(server->plan->host), server->plan->host, &server->saver);
    if (r >= 0)
        r = scheduler_new(server->event, server->plan, on_publish, server, &server->site.scheduler);
    return r < 0 ? log_failure(r, "cannot start polling: %s", error_text(r)) : 0;
}

static int serve(struct plan *plan, struct config *config)
{
    struct server server = {.plan = plan};

    log_never_wait();
    make_room_for_kept_files(plan->host);
    int r = start(&server, config);
    if (r >= 0 && (r = sd_event_loop(server.event)) < 0)
        log_error("the event loop failed: %s", error_text(r));

    int status = r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
    sd_notify(false, "STOPPING=1");
    bool disk_is_stuck = !event_pages_free(server.site.event_pages);
    /* The port goes first: a stuck thread can keep the process alive for minutes, and a successor needs it. */
    http_free(server.http);
    monitor_drop_calls(server.monitor);
    control_free(server.control);
    buffer_done(&server.ports);
    pages_done(&server.site.pages);
    status_page_done(&server.site.status);
    disk_is_stuck |= !monitor_free(server.monitor);
    disk_is_stuck |= !saver_free(server.saver);
    bool watch_is_stuck = !watch_free(server.watch);
    if (!scheduler_free(server.site.scheduler) || watch_is_stuck || disk_is_stuck) {
        log_warning("stopping with %s still stuck in the kernel", disk_is_stuck ? "a file operation" : "a read");
        _exit(status);
    }
    sd_event_unref(server.event);
    return status;
}

static int run(struct plan *plan, UNUSED const char *operand)
{
    CLEANUP(config_done) struct config config;

    if (settings_load_config(plan, &config) < 0)
        return EXIT_USAGE;
    if (!only_check_config)
        return serve(plan, &config);
    if (!settings_config_file())
        return log_failure(EXIT_USAGE, "--config.check needs --config.file");
    say("%s is valid.", settings_config_file());
    return EXIT_SUCCESS;
}

const struct command serve_command = {
    .name = "serve",
    .help = "Poll the adapters and serve their metrics (the default)",
    .flags = {listen_flags, flags},
    .run = run,
};
