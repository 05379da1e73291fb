/* The daemon: polls, and answers HTTP until it is told to stop. */
#include <signal.h>
#include <systemd/sd-daemon.h>

#include "daemon/commands/command.h"
#include "daemon/web/listen.h"
#include "daemon/web/routes.h"
#include "lib/log.h"

struct server {
    struct plan *plan;
    sd_event *event;
    struct http *http;
    struct site site;
};

static void on_publish(const struct view *view, void *data)
{
    struct server *server = data;

    pages_publish(&server->site.pages, view, server->plan->interval, monotonic_now());
    /* Not sooner, or the first scrape would mark every series stale. */
    if (!server->site.view) {
        http_start(server->http);
        sd_notify(false, "READY=1");
    }
    server->site.view = view;
}

static int on_stop(sd_event_source *source, UNUSED const struct signalfd_siginfo *signal, UNUSED void *data)
{
    return sd_event_exit(sd_event_source_get_event(source), 0);
}

static int on_reload(UNUSED sd_event_source *source, UNUSED const struct signalfd_siginfo *signal,
                     UNUSED void *data)
{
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

static int start(struct server *server)
{
    int r = sd_event_new(&server->event);

    if (r < 0 || (r = watch_signals(server)) < 0 || (r = sd_event_set_watchdog(server->event, true)) < 0)
        return log_failure(r, "cannot set up the event loop: %s", error_text(r));
    r = http_new(server->event, route_request, &server->site, &server->http);
    if (r < 0)
        return r;
    if (!server->plan->host->live)
        log_info("%s is a recording or a sample, not this machine's adapters", server->plan->host->sys.root);
    r = scheduler_new(server->event, server->plan, on_publish, server, &server->site.scheduler);
    return r < 0 ? log_failure(r, "cannot start polling: %s", error_text(r)) : 0;
}

static int run(struct plan *plan, UNUSED const char *operand)
{
    struct server server = {.plan = plan};
    int r = start(&server);

    if (r >= 0 && (r = sd_event_loop(server.event)) < 0)
        log_error("the event loop failed: %s", error_text(r));

    int status = r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
    sd_notify(false, "STOPPING=1");
    /* The port goes first: a stuck thread can keep the process alive for minutes, and a successor needs it.
     */
    http_free(server.http);
    pages_done(&server.site.pages);
    if (!scheduler_free(server.site.scheduler)) {
        log_warning("stopping with a read still stuck in the kernel");
        _exit(status);
    }
    sd_event_unref(server.event);
    return status;
}

const struct command serve_command = {
    .name = "serve",
    .help = "Poll the adapters and serve their metrics (the default)",
    .flags = {listen_flags},
    .run = run,
};
