/* What happened, from the daemon's file and from what it has yet to write there. */
#include "daemon/cli/commands/command.h"
#include "daemon/cli/daemon.h"
#include "daemon/cli/settings.h"
#include "daemon/events/query.h"
#include "lib/util/file.h"
#include "lib/util/log.h"

#define DAEMON_TIMEOUT (2 * SECOND)

static const char *since, *until;
static bool as_json;

static const struct flag flags[] = {
    {"since", "TIME", NULL, flag_text, &since, "From then on, such as 1h, 03:00, 'yesterday 22:15' or Unix seconds"},
    {"until", "TIME", NULL, flag_text, &until, "Up to then"},
    {"json", NULL, NULL, flag_switch, &as_json, "Print JSON"},
    {0},
};

/* Before the file is read, so that an event which is being saved is in one or the other. */
static void ask_for_unsaved(const struct host *host, struct buffer *lines)
{
    CLEANUP(json_release) json_object *answer = NULL;
    /* A folder that is named outright may not be the running daemon's. */
    int r = settings_name_state_directory() ? -ENOENT : ask_daemon(host, "events", NULL, DAEMON_TIMEOUT, &answer);

    if (json_text(answer, "unsaved"))
        buffer_add_text(lines, json_text(answer, "unsaved"));
    else if (r < 0 && r != -ENOENT)
        log_warning("the daemon does not answer (%s), so the latest events may be missing", error_text(r));
}

static void explain_nothing(const struct event_query *query, const struct event_reader *reader, const char *folder)
{
    if (!reader->file && !reader->unsaved)
        say("No daemon has recorded events%s%s.", folder ? " in " : "", folder ? folder : "");
    else
        say("No events%s%s%s%s.", since ? " since " : "", since ? DATE_TEXT(query->span.since) : "",
            until ? " until " : "", until ? DATE_TEXT(query->span.until) : "");
}

static int run(struct plan *plan, const char *target)
{
    CLEANUP(buffer_done) struct buffer text = {0};
    CLEANUP(buffer_done) struct buffer unsaved = {0};
    CLEANUP(event_reader_done) struct event_reader reader = {0};
    struct event_query query = {.as_json = as_json};
    const char *folder = find_state_directory(plan->host);

    if (event_query_parse(&query, since, until, target, clock_read(CLOCK_REALTIME), &text) < 0)
        return log_failure(EXIT_USAGE, "%s", buffer_text(&text));
    ask_for_unsaved(plan->host, &unsaved);

    int r = event_reader_open(&reader, folder, &unsaved);
    if (r < 0 || (r = event_query_answer(&query, &reader, &text)) < 0)
        return log_failure(EXIT_FAILURE, "cannot read %s/" EVENT_FILE ": %s", folder ? folder : ".",
                           event_error_text(r));
    if (target && !query.is_device_known && (reader.file || reader.unsaved))
        log_warning("no event at any time is about '%s'", target);
    if (r == 0 && !as_json)
        explain_nothing(&query, &reader, folder);
    r = write_fully(STDOUT_FILENO, text.data, text.size);
    return r < 0 ? log_failure(EXIT_FAILURE, "cannot write the events: %s", error_text(r)) : EXIT_SUCCESS;
}

const struct command events_command = {
    .name = "events",
    .help = "List what happened: link drops, changes, bursts of errors, findings and more",
    .operand = "[DEVICE[:PORT]]",
    .flags = {flags},
    .run = run,
};
