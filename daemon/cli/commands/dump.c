/* One poll, as exposition text. */
#include "daemon/cli/commands/command.h"
#include "daemon/cli/daemon.h"
#include "daemon/cli/settings.h"
#include "daemon/health/once.h"
#include "daemon/poll/once.h"
#include "daemon/totals/once.h"
#include "lib/util/file.h"
#include "lib/util/log.h"

static const char *output;

static const struct flag flags[] = {
    {"output", "FILE", NULL, flag_text, &output, "Replace this file atomically, instead of printing"},
    {0},
};

static bool writes_to_file(void)
{
    return output && !equal(output, "-");
}

static int write_exposition(const struct view *view, void *config)
{
    CLEANUP(health_done) struct health health = {.config = config};
    CLEANUP(buffer_done) struct buffer text = {0};
    bool to_file = writes_to_file();

    totals_save_once();
    health_evaluate_once(&health, view, find_state_directory(view->host));
    if (*health.notes[NOTE_HISTORY_LOAD])
        log_warning("%s", health.notes[NOTE_HISTORY_LOAD]);
    int r = view_render(&health.view, view->enabled, &text);

    /* Readable by all, as node_exporter's textfile collector needs. */
    if (r == 0)
        r = to_file ? replace_file(output, text.data, text.size, 0644)
                    : write_fully(STDOUT_FILENO, text.data, text.size);
    if (r < 0)
        log_error("cannot write %s: %s", to_file ? output : "the metrics",
                  r == -EINVAL ? "Not a regular file" : error_text(r));
    return r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int run(struct plan *plan, UNUSED const char *operand)
{
    CLEANUP(config_done) struct config config;

    if (settings_load_config(plan, &config) < 0)
        return EXIT_USAGE;
    /* They would describe a process that is gone, and clash with those of the node_exporter that reads the file. */
    plan->enabled &= ~COLLECTOR_BIT(collector_index("process"));
    totals_load_once(find_state_directory(plan->host), plan->host, writes_to_file());
    return poll_once(plan, write_exposition, &config, EXIT_FAILURE);
}

const struct command dump_command = {
    .name = "dump",
    .help = "Poll once and print the metrics",
    .flags = {flags},
    .run = run,
};
