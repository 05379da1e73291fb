/* The verdict, from the running daemon or else from one poll. */
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>

#include "daemon/cli/commands/command.h"
#include "daemon/cli/daemon.h"
#include "daemon/cli/settings.h"
#include "daemon/health/once.h"
#include "daemon/health/report/json.h"
#include "daemon/health/report/text.h"
#include "daemon/poll/once.h"
#include "daemon/totals/once.h"
#include "lib/util/file.h"
#include "lib/util/log.h"

#define DAEMON_TIMEOUT (2 * SECOND)
/* For one verdict. Nagios and NHC commonly allow 10. */
#define DEADLINE_SECONDS 9
/* Between the tries of --wait. A poll of our own costs firmware commands, and the daemon's answer nothing. */
#define DAEMON_PAUSE (200 * MILLISECOND)
#define INSTALLED_CONFIG SYSCONFDIR "/hca_exporter/config.yml"

static bool as_json, may_ask_daemon = true;
static enum status fail_on;
static usec_t patience;
static struct buffer last_words;

static const struct flag flags[] = {
    {"json", NULL, NULL, flag_switch, &as_json, "Print what /health answers"},
    {"fail-on", "SEVERITY", "warning", parse_severity, &fail_on, "With critical, a warning exits with 0"},
    {"wait", "DURATION", "0", flag_duration, &patience, "While it cannot tell, keep trying for this long"},
    {"daemon", NULL, "true", flag_switch, &may_ask_daemon, "Ask the running daemon; --no-daemon always polls"},
    {0},
};

static void render(json_object *verdict, struct buffer *out)
{
    const char *terminal = getenv("TERM"), *no_colour = getenv("NO_COLOR");
    bool colour = isatty(STDOUT_FILENO) && !(no_colour && *no_colour) && !(terminal && equal(terminal, "dumb"));

    if (as_json)
        out->failed |= json_write(&(struct json_writer){0}, verdict, out) < 0;
    else
        verdict_render_text(verdict, colour, out);
}

static void on_deadline(UNUSED int signal)
{
    UNUSED ssize_t written = write(STDOUT_FILENO, last_words.data, last_words.size);

    _exit(STATUS_UNKNOWN);
}

/* Covers whatever a poll's own patience does not, such as a configuration on a dead file server. */
static void prepare_deadline(void)
{
    CLEANUP(json_release) json_object *verdict = unknown_verdict(CAUSE_BLIND, "No verdict in time: a read is stuck.");
    sigset_t alarm_only;

    render(verdict, &last_words);
    sigemptyset(&alarm_only);
    sigaddset(&alarm_only, SIGALRM);
    sigprocmask(SIG_UNBLOCK, &alarm_only, NULL);
    signal(SIGALRM, on_deadline);
}

struct question {
    const struct config *config;
    const char *target;
    int answer_fd;
};

static int write_verdict(const struct view *view, void *data)
{
    const struct question *question = data;
    CLEANUP(health_done) struct health health = {.config = question->config};
    CLEANUP(buffer_done) struct buffer text = {0};

    health_evaluate_once(&health, view, find_state_directory(view->host));
    return health_render_json(&health, question->target, &text) < 0 ||
           write_fully(question->answer_fd, text.data, text.size) < 0;
}

static json_object *poll_for_verdict(struct plan *plan, const struct config *config, const char *target)
{
    AUTO_CLOSE int fd = memfd_create("verdict", MFD_CLOEXEC);
    struct question question = {config, target, fd};
    json_object *verdict = NULL;

    /* The rest would cost firmware commands and time, and tell one poll nothing. */
    plan->enabled &= collectors_of_checks() & ~COLLECTOR_BIT(collector_index("probe"));
    if (!plan->only_once)
        totals_load_once(find_state_directory(plan->host), plan->host, false);
    if (fd >= 0 && poll_once_quietly(plan, write_verdict, &question, EXIT_FAILURE) == 0 && lseek(fd, 0, SEEK_SET) == 0)
        verdict = json_object_from_fd(fd);
    return verdict ? verdict : unknown_verdict(CAUSE_ERROR, "The poll failed; 'hca_exporter dump' may say why.");
}

/* NULL if there is no daemon. One that is there knows more than a poll could, so nothing stands in for it. */
static json_object *ask_for_verdict(const struct host *host, const char *target)
{
    CLEANUP(json_release) json_object *arguments = target ? json_object_new_object() : NULL;
    struct json_writer writer = {0};
    json_object *verdict = NULL;
    char reason[200];

    json_add_text(&writer, arguments, "target", target);
    int r = writer.failed ? -ENOMEM : ask_daemon(host, "check", arguments, DAEMON_TIMEOUT, &verdict);
    if (r == -ENOENT)
        return NULL;
    if (r < 0) {
        snprintf(reason, sizeof(reason), "The daemon does not answer (%s).", error_text(r));
        return unknown_verdict(r == -EMSGSIZE ? CAUSE_ERROR : CAUSE_BLIND, reason);
    }
    if (!json_text(verdict, "status")) {
        json_object_put(verdict);
        return unknown_verdict(CAUSE_ERROR, "The daemon is of another version; restart it.");
    }
    if (settings_config_file() || host->include || host->exclude)
        json_add_text(&writer, json_member(verdict, "notes", json_type_array), NULL,
                      "The daemon answered, by its own configuration and filters; see --no-daemon.");
    return verdict;
}

static json_object *find_verdict(struct plan *plan, const char *target)
{
    CLEANUP(config_done) struct config config;

    if (config_load(&config, settings_config_file()) < 0)
        return unknown_verdict(CAUSE_ERROR, config.document.error);

    json_object *verdict = may_ask_daemon && plan->host->live ? ask_for_verdict(plan->host, target) : NULL;
    if (verdict)
        return verdict;
    /* Without the service's silences and unused ports, stopping it could drain the node. */
    if (!settings_config_file() && plan->host->live && access(INSTALLED_CONFIG, F_OK) == 0) {
        config_done(&config);
        if (config_load(&config, INSTALLED_CONFIG) < 0)
            return unknown_verdict(CAUSE_ERROR, config.document.error);
    }
    return poll_for_verdict(plan, &config, target);
}

static int exit_status(json_object *verdict)
{
    enum status status = status_from_name(json_text(verdict, "status"));

    if (status == STATUS_WARNING && fail_on == STATUS_CRITICAL)
        status = json_text(verdict, "doubt") ? STATUS_UNKNOWN : STATUS_HEALTHY;
    return (int)status;
}

/* No wait mends a mistake in the set-up. */
static json_object *await_verdict(struct plan *plan, const char *target)
{
    usec_t end = monotonic_now() + patience;

    prepare_deadline();
    for (;;) {
        alarm(DEADLINE_SECONDS);
        json_object *verdict = find_verdict(plan, target);
        alarm(0);

        usec_t now = monotonic_now();
        if (exit_status(verdict) != STATUS_UNKNOWN || now >= end ||
            same_text(json_text(verdict, "cause"), cause_name(CAUSE_ERROR)))
            return verdict;

        usec_t pause = MIN(same_text(json_text(verdict, "source"), "poll") ? plan->interval : DAEMON_PAUSE, end - now);
        json_object_put(verdict);
        (void)poll(NULL, 0, (int)(pause / MILLISECOND) + 1);
    }
}

static int run(struct plan *plan, const char *target)
{
    CLEANUP(buffer_done) struct buffer text = {0};
    CLEANUP(json_release) json_object *verdict = await_verdict(plan, target);

    /* A reader that wants only the first line must not change the exit status. */
    signal(SIGPIPE, SIG_IGN);
    render(verdict, &text);
    int r = text.failed ? -ENOMEM : write_fully(STDOUT_FILENO, text.data, text.size);
    if (r < 0 && r != -EPIPE)
        log_error("cannot write the verdict: %s", error_text(r));
    return exit_status(verdict);
}

const struct command check_command = {
    .name = "check",
    .help = "Print the verdict. Exits with 0 healthy, 1 warning, 2 critical, 3 could not tell",
    .operand = "[DEVICE[:PORT]]",
    .flags = {flags},
    .usage_status = STATUS_UNKNOWN,
    .run = run,
};
