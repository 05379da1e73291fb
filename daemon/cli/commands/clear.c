/* Forgets a device's or a port's history, through the daemon or else in its file. */
#include <stdio.h>

#include "daemon/cli/commands/command.h"
#include "daemon/cli/settings.h"
#include "daemon/control/control.h"
#include "daemon/health/history/state.h"
#include "lib/util/log.h"

#define DAEMON_TIMEOUT (10 * SECOND)

/* Each of these two logs its own errors, except that it returns `elsewhere` if it is the other's job. */
static const int elsewhere = -EWOULDBLOCK;

static int refuse_target(const char *target)
{
    return log_failure(-ENOENT, "nothing is known of '%s'; give a name or PCI address as 'check' shows it", target);
}

static int clear_through_daemon(const struct host *host, const char *target)
{
    CLEANUP(json_release) json_object *answer = NULL;
    char request[LONGEST_REQUEST + 1];

    snprintf(request, sizeof(request), "clear%s%s", target ? " " : "", target ? target : "");
    int r = control_ask(settings_runtime_directory(host), request, DAEMON_TIMEOUT, &answer);
    if (r == -ENOENT)
        return elsewhere;
    if (r < 0 && r != -EINVAL)
        return log_failure(r, "the daemon did not answer: %s", error_text(r));

    double error = json_number(answer, "errno");
    if (r == -EINVAL || error == ENOENT)
        return refuse_target(target);
    if (error == EPERM)
        return log_failure(-EPERM, "only root or the daemon's own user may clear");
    return error == 0 ? 0 : log_failure(-EIO, "the daemon could not clear");
}

static int clear_in_file(const struct host *host, const char *target)
{
    CLEANUP(state_done) struct state state;
    CLEANUP(history_done) struct history history = {0};
    CLEANUP(buffer_done) struct buffer text = {0};
    char problem[SENTENCE_SIZE];

    state_init(&state, settings_state_directory(host), host);
    if (!state.directory)
        return log_failure(-ENOENT, "a recording has no history unless --state.directory names one");

    int r = state_lock(&state, false);
    if (r == -EWOULDBLOCK)
        return elsewhere;
    if (r == 0 && state_load(&state, &history, problem) < 0) {
        if (target)
            return log_failure(-EBADMSG, "%s 'clear' with no device sets it aside.", problem);
        r = state_set_aside(&state);
    }

    bool is_empty = history.records.size == 0;
    if (r == 0 && (r = history_forget(&history, target)) == -ENOENT)
        return refuse_target(target);

    const struct moment moment = state_now(&state);
    /* Its ages are now measured on this boot's clock. */
    if (!equal(history.boot_id, state.boot_id))
        history.booted_at = 0;
    text_copy(history.boot_id, sizeof(history.boot_id), state.boot_id);
    if (r == 0 && !is_empty && (r = history_encode(&history, &moment, &text)) == 0)
        r = state_write(&state, &text);
    return r < 0 ? log_failure(r, "cannot change %s: %s", state.path, error_text(r)) : 0;
}

static int run(struct plan *plan, const char *target)
{
    /* A folder that is named outright may not be the running daemon's. */
    bool file_first = settings_name_state_directory();
    int r = (file_first ? clear_in_file : clear_through_daemon)(plan->host, target);

    if (r == elsewhere)
        r = (file_first ? clear_through_daemon : clear_in_file)(plan->host, target);
    if (r == elsewhere)
        log_error("a daemon holds the history, but has no socket here; set RUNTIME_DIRECTORY as it is set there");
    if (r == 0)
        say("Cleared the history of %s.", target ? target : "every device");
    return r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command clear_command = {
    .name = "clear",
    .help = "After a repair: forget flaps, errors, and what was once there or up",
    .operand = "[DEVICE[:PORT]]",
    .run = run,
};
