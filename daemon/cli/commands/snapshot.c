/* One poll through files alone, saved as a tree that replays to the same metrics. */
#include <fcntl.h>
#include <stdio.h>

#include "daemon/cli/commands/command.h"
#include "daemon/cli/settings.h"
#include "daemon/health/once.h"
#include "daemon/poll/once.h"
#include "daemon/snapshot/copy.h"
#include "daemon/snapshot/recorder.h"
#include "daemon/version.h"
#include "lib/util/log.h"

#define NOTES "snapshot.txt"
#define METRICS "metrics.prom"
#define NOT_IN_FILES "whatever comes by netlink, umad, ethtool, D-Bus or verbs"

/* Static, since a worker that is stuck outlives the command. */
static struct host host;
static struct recorder recorder;

struct destination {
    const char *name;
    const struct config *config;
    struct tree_copy copy;
};

static int save_records(const struct tree_copy *copy)
{
    /* Of several sightings of one path, the one that tells most goes first and stays. */
    for (enum sighting_kind kind = SAW_CONTENTS; kind <= SAW_NAME; kind++)
        FOREACH_N (record, BUFFER_ITEMS(&recorder.records, struct record),
                   BUFFER_COUNT(&recorder.records, struct record)) {
            int r = record->sighting.kind == kind ? tree_copy_add(copy, record->tree, &record->sighting) : 0;

            if (r < 0)
                return log_failure(r, "cannot save %s", record->sighting.path);
        }
    return 0;
}

static int add_gap(struct names *gaps, const char *what, const char *why)
{
    CLEANUP(buffer_done) struct buffer line = {0};

    text_add_clean(&line, what);
    buffer_printf(&line, ": %s", why);
    return line.failed ? -ENOMEM : names_add(gaps, buffer_text(&line));
}

/* What this poll should have read and did not, sorted, and perhaps more than once. */
static int find_gaps(const struct view *view, struct names *gaps)
{
    int r = 0;

    FOREACH_N (report, view->reports, view->count)
        if (r == 0 && report->stalled)
            r = add_gap(gaps, report->device ? report->device : collectors[report->collector]->name,
                        "A read is stuck, and nothing after it was saved");
    FOREACH_N (record, BUFFER_ITEMS(&recorder.records, struct record), BUFFER_COUNT(&recorder.records, struct record))
        if (r == 0 && record->sighting.kind == SAW_ERROR)
            r = add_gap(gaps, record->sighting.path, error_text(record->sighting.error));
    names_sort(gaps);
    return r;
}

static int save_notes(const struct view *view, const struct destination *destination)
{
    CLEANUP(buffer_done) struct buffer notes = {0};
    CLEANUP(names_done) struct names gaps = {0};
    size_t distinct = 0;
    int r = find_gaps(view, &gaps);

    buffer_add_text(&notes, "A snapshot by hca_exporter " VERSION " (" REVISION ").\n"
                            "Replay it with: hca_exporter dump --path.sysfs=THIS_FOLDER/sys\n" METRICS
                            " has what that should print.\n\nCollectors:");
    for (size_t i = 0; i < collector_count; i++)
        if (view->enabled & COLLECTOR_BIT(i))
            buffer_printf(&notes, " %s", collectors[i]->name);
    buffer_add_text(&notes, "\n\nLeft out:\n- files that no collector read\n- the configuration, and the "
                            "health checks' history\n- " NOT_IN_FILES "\n");
    for (size_t i = 0; i < gaps.count; i++)
        if (i == 0 || !equal(gaps.items[i], gaps.items[i - 1])) {
            buffer_printf(&notes, "- %s\n", gaps.items[i]);
            distinct++;
        }
    if (distinct > 0)
        log_warning("reads that failed or are stuck: %zu; %s/" NOTES " lists them", distinct, destination->name);
    return r < 0 ? r : tree_copy_add_own(&destination->copy, NOTES, &notes);
}

static int save(const struct view *view, void *data)
{
    const struct destination *destination = data;
    CLEANUP(health_done) struct health health = {.config = destination->config};
    CLEANUP(buffer_done) struct buffer metrics = {0};

    health_evaluate_once(&health, view, NULL);
    int r = recorder_stop(&recorder);
    if (r == 0)
        r = view_render(&health.view, view->enabled, &metrics);
    if (r == 0)
        r = tree_copy_add_own(&destination->copy, METRICS, &metrics);
    if (r == 0)
        r = save_records(&destination->copy);
    if (r == 0)
        r = save_notes(view, destination);
    if (r < 0)
        return log_failure(EXIT_FAILURE, "the snapshot in %s is incomplete: %s", destination->name, error_text(r));
    log_info("saved %s, without " NOT_IN_FILES, destination->name);
    log_info("replay it with --path.sysfs=%s/sys", destination->name);
    return EXIT_SUCCESS;
}

static int run(struct plan *plan, const char *name)
{
    CLEANUP(config_done) struct config config;
    struct destination destination = {name, &config};

    if (settings_load_config(plan, &config) < 0)
        return EXIT_USAGE;

    /* Private, as it may hold what only this user can read. */
    if (mkdir(name, 0700) < 0)
        return log_failure(EXIT_FAILURE, "cannot create %s: %s", name,
                           errno == EEXIST ? "It exists, and a snapshot needs a new folder" : error_text(-errno));
    AUTO_CLOSE int folder = open(name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

    /* Collectors then use files alone, as in the replay. `mounted` keeps the care that a real sysfs needs. */
    host = *plan->host;
    host.live = false;
    recorder_start(&recorder, &host);
    plan->host = &host;
    plan->enabled &= ~COLLECTOR_BIT(collector_index("process"));

    int r = folder < 0 ? -errno : tree_copy_init(&destination.copy, &host, folder);

    int status = r < 0 ? log_failure(EXIT_FAILURE, "cannot prepare %s: %s", name, error_text(r))
                       : poll_once(plan, save, &destination, EXIT_FAILURE);
    tree_copy_done(&destination.copy);
    return status;
}

const struct command snapshot_command = {
    .name = "snapshot",
    .help = "Save the files that one poll reads, for a bug report",
    .operand = "DIR",
    .run = run,
};
