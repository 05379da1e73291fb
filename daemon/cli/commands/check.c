/* The verdict, from the running daemon or else from one poll. */
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>

#include "daemon/cli/commands/command.h"
#include "daemon/cli/settings.h"
#include "daemon/control/control.h"
#include "daemon/health/history/state.h"
#include "daemon/health/report/text.h"
#include "daemon/poll/once.h"
#include "lib/util/file.h"
#include "lib/util/log.h"

#define DAEMON_TIMEOUT (2 * SECOND)
/* Nagios and NHC commonly allow 10. */
#define DEADLINE_SECONDS 9
#define INSTALLED_CONFIG SYSCONFDIR "/hca_exporter/config.yml"

static bool as_json, ask_daemon = true;
static enum status fail_on;
static struct buffer last_words;

static const char *parse_severity(const char *text, void *target)
{
    enum status status = *(enum status *)target = status_from_name(text);

    return status == STATUS_WARNING || status == STATUS_CRITICAL ? NULL : "warning or critical";
}

static const struct flag flags[] = {
    {"json", NULL, NULL, flag_switch, &as_json, "Print what /health answers"},
    {"fail-on", "SEVERITY", "warning", parse_severity, &fail_on, "With critical, a warning exits with 0"},
    {"daemon", NULL, "true", flag_switch, &ask_daemon, "Ask the running daemon; --no-daemon always polls"},
    {0},
};

static json_object *unknown_verdict(const char *reason)
{
    json_object *verdict = json_object_new_object();
    struct json_writer writer = {0};

    json_add_text(&writer, verdict, "status", status_name(STATUS_UNKNOWN));
    json_add_text(&writer, verdict, "summary", reason);
    json_add_text(&writer, verdict, "doubt", reason);
    json_add(&writer, verdict, "findings", json_object_new_array());
    return verdict;
}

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
static void set_deadline(void)
{
    CLEANUP(json_release) json_object *verdict = unknown_verdict("No verdict in time: a read is stuck.");
    sigset_t alarm_only;

    render(verdict, &last_words);
    sigemptyset(&alarm_only);
    sigaddset(&alarm_only, SIGALRM);
    sigprocmask(SIG_UNBLOCK, &alarm_only, NULL);
    signal(SIGALRM, on_deadline);
    alarm(DEADLINE_SECONDS);
}

struct errand {
    const struct config *config;
    int result_fd;
};

static int write_verdict(const struct view *view, void *data)
{
    const struct errand *errand = data;
    CLEANUP(health_done) struct health health = {.config = errand->config};
    CLEANUP(buffer_done) struct buffer text = {0};

    health_evaluate_once(&health, view, settings_state_directory(view->host));
    return health_render_json(&health, &text) < 0 || write_fully(errand->result_fd, text.data, text.size) < 0;
}

static json_object *poll_for_verdict(struct plan *plan, const struct config *config)
{
    AUTO_CLOSE int fd = memfd_create("verdict", MFD_CLOEXEC);
    struct errand errand = {config, fd};

    /* The rest would cost firmware commands and time, and tell one poll nothing. */
    plan->enabled &= collectors_of_facts() & ~collectors_with(checks[CHECK_LOOPBACK_BANDWIDTH].family);
    if (fd < 0 || poll_once_quietly(plan, write_verdict, &errand, EXIT_FAILURE) != 0 || lseek(fd, 0, SEEK_SET) < 0)
        return NULL;
    return json_object_from_fd(fd);
}

static int ask(const struct host *host, json_object **ret)
{
    const char *directory = settings_runtime_directory(host);
    int r = control_ask(directory, "check", DAEMON_TIMEOUT, ret);

    /* The variable may have been meant for the service that runs us, such as slurmd or nrpe. */
    if (r == -ENOENT && !equal(directory, DEFAULT_RUNTIME_DIRECTORY))
        r = control_ask(DEFAULT_RUNTIME_DIRECTORY, "check", DAEMON_TIMEOUT, ret);
    return r;
}

static void add_note(json_object *verdict, const char *note)
{
    json_add_text(&(struct json_writer){0}, json_member(verdict, "notes", json_type_array), NULL, note);
}

static json_object *find_verdict(struct plan *plan)
{
    CLEANUP(config_done) struct config config;
    json_object *verdict = NULL;

    if (config_load(&config, settings_config_file()) < 0)
        return unknown_verdict(config.document.error);

    int r = ask_daemon && plan->host->live ? ask(plan->host, &verdict) : -ENOENT;
    if (r == 0) {
        if (settings_config_file() || plan->host->include || plan->host->exclude)
            add_note(verdict, "The daemon answered, by its own configuration and filters; see --no-daemon.");
        return verdict;
    }
    /* Without the service's silences and unused ports, stopping it could drain the node. */
    if (!settings_config_file() && plan->host->live && access(INSTALLED_CONFIG, F_OK) == 0 &&
        config_load(&config, INSTALLED_CONFIG) < 0)
        return unknown_verdict(config.document.error);
    if (!(verdict = poll_for_verdict(plan, &config)))
        return unknown_verdict("The poll failed; 'hca_exporter dump' may say why.");
    if (r != -ENOENT) {
        char note[200];

        snprintf(note, sizeof(note), "The daemon did not answer (%s), so this is one poll.", error_text(r));
        add_note(verdict, note);
    }
    return verdict;
}

static int exit_status(json_object *verdict)
{
    enum status status = status_from_name(json_text(verdict, "status"));

    if (status == STATUS_WARNING && fail_on == STATUS_CRITICAL)
        status = json_text(verdict, "doubt") ? STATUS_UNKNOWN : STATUS_HEALTHY;
    return (int)status;
}

static int run(struct plan *plan, UNUSED const char *operand)
{
    CLEANUP(buffer_done) struct buffer text = {0};

    set_deadline();
    CLEANUP(json_release) json_object *verdict = find_verdict(plan);
    alarm(0);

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
    .flags = {flags},
    .usage_status = STATUS_UNKNOWN,
    .run = run,
};
