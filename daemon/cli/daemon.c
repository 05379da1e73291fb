#include "daemon/cli/daemon.h"

#include <stdio.h>

#include "daemon/cli/settings.h"
#include "daemon/events/store.h"
#include "daemon/health/history/json.h"
#include "daemon/health/once.h"
#include "lib/util/log.h"

#define EDIT_TIMEOUT (10 * SECOND)

static int ask_in(const char *folder, const char *name, json_object *arguments, usec_t timeout, json_object **ret)
{
    char path[PATH_MAX];

    if (!folder)
        return -ENOENT;
    snprintf(path, sizeof(path), "%s/" CONTROL_SOCKET, folder);
    return control_ask(path, name, arguments, timeout, ret);
}

int ask_daemon(const struct host *host, const char *name, json_object *arguments, usec_t timeout, json_object **ret)
{
    const char *folder = settings_runtime_directory(host);
    int r = ask_in(folder, name, arguments, timeout, ret);

    /* The variable may have been meant for the service that runs us, such as slurmd or nrpe. */
    if ((r == -ENOENT || r == -EACCES) && host->live && !equal(folder, DEFAULT_RUNTIME_DIRECTORY))
        r = ask_in(DEFAULT_RUNTIME_DIRECTORY, name, arguments, timeout, ret);
    return r;
}

int ask_daemon_for_ports(const struct host *host, const char *name, usec_t timeout, json_object **ret)
{
    CLEANUP(json_release) json_object *answer = NULL;
    int r = ask_daemon(host, name, NULL, timeout, &answer);

    if (r < 0)
        return r;
    if (!json_member(answer, "ports", json_type_array) || json_flag(answer, "recording") == host->live)
        return -ENOENT;
    *ret = TAKE(answer);
    return 0;
}

static bool has_file(const char *folder, const char *name)
{
    return tree_has(&(struct tree){folder}, "%s", name);
}

const char *find_state_directory(const struct host *host)
{
    const char *folder = settings_state_directory(host);

    /* Likewise. A daemon leaves its lock in every folder that it has used. */
    if (settings_name_state_directory() || !host->live || has_file(folder, HISTORY_LOCK) ||
        (has_file(folder, HISTORY_FILE) && !has_file(DEFAULT_STATE_DIRECTORY, HISTORY_FILE)))
        return folder;
    return DEFAULT_STATE_DIRECTORY;
}

/* Each of these two returns `elsewhere` if it is the other's job. */
static const int elsewhere = -EWOULDBLOCK;

static int edit_through_daemon(const struct host *host, const struct edit *edit, struct buffer *report)
{
    CLEANUP(json_release) json_object *arguments = edit_to_json(edit);
    CLEANUP(json_release) json_object *answer = NULL;
    int r = arguments ? ask_daemon(host, edit_names[edit->kind], arguments, EDIT_TIMEOUT, &answer) : -ENOMEM;
    double error = json_number(answer, "errno");

    if (r == -ENOENT)
        return elsewhere;
    if (r == -EMSGSIZE)
        buffer_add_text(report, "The arguments are too long.");
    else if (r < 0)
        buffer_printf(report, "The daemon did not answer (%s), and may yet make the change.", error_text(r));
    else if (error == EPERM)
        buffer_printf(report, "Only root or the daemon's own user may %s.", edit_names[edit->kind]);
    else if (json_text(answer, "report"))
        buffer_add_text(report, json_text(answer, "report"));
    else
        buffer_add_text(report, "The daemon is of another version; restart it.");
    return r == 0 && error == 0 ? 0 : -EIO;
}

static int load_for_edit(struct state *state, struct health *health, const struct edit *edit, struct buffer *report)
{
    int r = state_load(state, &health->history);

    health_note_load(health, state, r);
    if (r < 0 && (health->history_is_unread || edit->kind != EDIT_CLEAR || edit->target)) {
        buffer_printf(report, "%s%s", health->notes[NOTE_HISTORY_LOAD],
                      health->history_is_unread ? "" : " 'clear' with no device sets it aside.");
        return -EBADMSG;
    }
    return r < 0 ? state_set_aside(state) : 0;
}

static int edit_in_file(const struct host *host, const struct edit *edit, struct buffer *report)
{
    CLEANUP(state_done) struct state state;
    CLEANUP(health_done) struct health health = {0};
    CLEANUP(buffer_done) struct buffer text = {0};

    state_init(&state, find_state_directory(host), host);
    if (!state.directory) {
        buffer_add_text(report, "A recording has no history unless --state.directory names one.");
        return -ENOENT;
    }

    int r = state_lock(&state, false);
    if (r == -EWOULDBLOCK)
        return elsewhere;
    if (r == 0 && (r = load_for_edit(&state, &health, edit, report)) < 0 && report->size > 0)
        return r;

    const struct moment moment = state_now(&state);
    bool has_file = *health.history.boot_id || RECORD_COUNT(&health.history) > 0;
    /* Its ages are now measured on this boot's clock. */
    health_begin(&health, &moment, host->live);
    if (r == 0 && (r = history_edit(&health.history, edit, &moment, report)) < 0)
        return r;
    if (r == 0 && (has_file || edit->kind != EDIT_CLEAR) && (r = history_encode(&health.history, &moment, &text)) == 0)
        r = state_write(&state, &text);
    if (r < 0) {
        report->size = 0;
        buffer_printf(report, "Nothing was changed: cannot write %s: %s.", state.path, error_text(r));
    } else {
        record_edit_without_daemon(&state, edit, buffer_text(report), host->live);
    }
    return r;
}

int edit_history(const struct host *host, struct edit edit)
{
    CLEANUP(buffer_done) struct buffer report = {0};
    /* A folder that is named outright may not be the running daemon's. */
    bool file_first = settings_name_state_directory();

    edit.is_unwatched = true;
    int r = (file_first ? edit_in_file : edit_through_daemon)(host, &edit, &report);
    if (r == elsewhere)
        r = (file_first ? edit_through_daemon : edit_in_file)(host, &edit, &report);
    if (r == elsewhere)
        buffer_add_text(
            &report, "A daemon holds the history, but has no socket here; set RUNTIME_DIRECTORY as it is set there.");

    AUTO_FREE char *lines = strdup(buffer_text(&report));
    for (char *rest = lines, *line; (line = strsep(&rest, "\n")) && *line;)
        if (r < 0)
            log_error("%s", line);
        else
            say("%s", line);
    return r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
