/* Live traffic, from the running daemon or else from a reader that this user's watchers share. */
#include <poll.h>
#include <signal.h>

#include "daemon/cli/commands/command.h"
#include "daemon/cli/daemon.h"
#include "daemon/config/values.h"
#include "daemon/shell/choice.h"
#include "daemon/shell/layout.h"
#include "daemon/shell/reader.h"
#include "daemon/shell/terminal.h"
#include "lib/util/file.h"
#include "lib/util/log.h"

#define TIMEOUT (1500 * MILLISECOND)
/* Between requests while a frame is overdue, and after the moment at which one is due. */
#define SHORTEST_PAUSE (50 * MILLISECOND)

static bool may_ask_daemon = true;
static uint64_t most_frames;
static volatile sig_atomic_t is_stopped;

static const struct flag flags[] = {
    {"count", "N", NULL, value_count, &most_frames, "Print lines for this many seconds, and stop"},
    {"daemon", NULL, "true", flag_switch, &may_ask_daemon, "Ask the running daemon; --no-daemon always reads"},
    {0},
};

struct top {
    const struct host *host;
    const char *target;
    struct reader reader;
    struct activity activity;
    usec_t next_request;
    int error; /* which ends it */
};

static int ask(struct top *top, json_object **ret)
{
    int r = may_ask_daemon ? ask_daemon_for_ports(top->host, "watch", TIMEOUT, ret) : -ENOENT;

    if (r == -ETIMEDOUT)
        activity_lose(&top->activity, "The daemon does not answer. Waiting for it; --no-daemon reads without it.");
    else if (r < 0 && (r = reader_ask(&top->reader, TIMEOUT, ret)) < 0)
        activity_lose(&top->activity, r == -EAGAIN ? NULL : "The reader does not answer. Waiting for it.");
    return r;
}

/* Returns whether a new frame came. */
static bool fetch(struct top *top)
{
    CLEANUP(json_release) json_object *frame = NULL;
    int r = ask(top, &frame);
    usec_t now = monotonic_now();
    double due_in = json_number(frame, "next_at") - to_seconds(now);

    top->next_request = now + SHORTEST_PAUSE + (due_in > 0 ? (usec_t)(MIN(due_in, 1) * SECOND) : 0);
    if (r == -ECHILD)
        top->error = r;
    if (r < 0)
        return false;
    keep_chosen_rows(frame, top->host, top->target);
    if (!activity_take(&top->activity, frame))
        return false;
    /* One that goes later may come back. */
    if (top->target && top->activity.frames == 1 && top->activity.ports.size == 0)
        top->error = -ENODEV;
    return top->error == 0;
}

static usec_t time_to_request(const struct top *top)
{
    usec_t now = monotonic_now();

    return top->next_request > now ? top->next_request - now : 0;
}

static void print_lines(struct top *top)
{
    const char *said = NULL;

    while (top->error == 0 && (most_frames == 0 || top->activity.frames < most_frames)) {
        CLEANUP(buffer_done) struct buffer text = {0};

        (void)poll(NULL, 0, (int)(time_to_request(top) / MILLISECOND));
        if (fetch(top)) {
            layout_lines(&top->activity, top->activity.frames == 1, &text);
            top->error = text.failed ? -ENOMEM : write_fully(STDOUT_FILENO, text.data, text.size);
        }
        if (top->activity.problem && top->activity.problem != said)
            log_warning("%s", top->activity.problem);
        said = top->activity.problem;
    }
}

static void obey(enum key key, struct viewport *viewport)
{
    const int moves[] = {
        [LINE_UP] = -1,
        [LINE_DOWN] = 1,
        [PAGE_UP] = -viewport->port_rows,
        [PAGE_DOWN] = viewport->port_rows,
        [FIRST] = -INT_MAX / 2,
        [LAST] = INT_MAX / 2,
        [SORT] = -INT_MAX / 2,
        [REDRAW] = 0,
    };

    viewport->first_port += moves[key];
    if (key == SORT)
        viewport->order = (viewport->order + 1) % ORDERS;
    if (key == QUIT)
        is_stopped = true;
}

static void fill_screen(struct top *top)
{
    CLEANUP(buffer_done) struct buffer host = {0};
    struct viewport viewport = {0};
    char name[HOST_NAME_MAX + 1] = "";

    (void)gethostname(name, sizeof(name) - 1);
    name[strcspn(name, ".")] = '\0';
    text_add_clean(&host, name);
    while (!is_stopped && top->error == 0) {
        CLEANUP(buffer_done) struct buffer lines = {0};

        terminal_size(&viewport.width, &viewport.height);
        layout_screen(&top->activity, buffer_text(&host), &viewport, &lines);
        terminal_draw(&lines);
        obey(terminal_await_key(time_to_request(top)), &viewport);
        if (!is_stopped && time_to_request(top) == 0)
            fetch(top);
    }
    terminal_close();
}

static void on_stop(UNUSED int signal)
{
    is_stopped = true;
}

static int run(struct plan *plan, const char *target)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    struct top top = {plan->host, target, {plan}};

    if (most_frames == 0 && isatty(STDOUT_FILENO) && terminal_open()) {
        FOREACH (number, signals)
            signal(*number, on_stop);
        fill_screen(&top);
    } else {
        print_lines(&top);
    }
    activity_done(&top.activity);
    if (top.error == -ENODEV)
        log_error(NO_SUCH_ROW, target);
    else if (top.error == -ECHILD)
        log_error("cannot start a process to read the adapters");
    else if (top.error < 0)
        log_error("cannot write the lines: %s", error_text(top.error));
    return top.error < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command top_command = {
    .name = "top",
    .help = "Show each port's traffic and congestion once a second, and the counters that move",
    .operand = "[DEVICE[:PORT]]",
    .flags = {flags},
    .run = run,
};
