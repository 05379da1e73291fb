/* Keeps findings out of the verdict for a time. */
#include "daemon/cli/commands/command.h"
#include "daemon/cli/daemon.h"
#include "lib/util/log.h"

static struct edit edit = {EDIT_SILENCE, .duration = NEVER};

static const struct flag flags[] = {
    {"for", "DURATION", NULL, flag_duration, &edit.duration, "How long, such as 2h; 0 ends it. Required"},
    {"check", "NAME", NULL, flag_text, &edit.check, "Only this check"},
    {"reason", "TEXT", NULL, flag_text, &edit.reason, "Shown beside what it silences"},
    {0},
};

static int run(struct plan *plan, const char *target)
{
    if (edit.duration == NEVER)
        return log_failure(EXIT_USAGE, "silence needs --for, such as --for=2h; --for=0 ends one");
    edit.target = target;
    return edit_history(plan->host, edit);
}

const struct command silence_command = {
    .name = "silence",
    .help = "For maintenance: keep findings out of the verdict for a time",
    .operand = "[DEVICE[:PORT]]",
    .flags = {flags},
    .run = run,
};
