#include "daemon/poll/view.h"

#include "daemon/poll/profile.h"
#include "daemon/version.h"
#include "lib/metrics/exposition.h"

enum { BUILD_INFO = VERDICT_FAMILIES, RECORDING, SUCCESS, DURATION, LAST_SUCCESS, ERRORS };

const struct family exporter_families[] = {
    [FAMILY_CHECK_STATUS] = {PER_NODE,
                             GAUGE,
                             "hca_check_status",
                             "One health check: 0 healthy, 1 warning, 2 critical. Absent where it does not "
                             "apply or cannot be made.",
                             {"check", "device", "port"}},
    [FAMILY_VERDICT] = {PER_NODE, GAUGE, "hca_check_verdict",
                        "The verdict on the node: 0 healthy, 1 warning, 2 critical, 3 could not tell."},
    [FAMILY_CABLE] = {PER_NODE,
                      GAUGE,
                      "hca_cable_info",
                      "A port that is judged: its state (Down, Init or Active), and its switch and cable as last seen.",
                      {"device", "port", "state", "switch", "switch_guid", "switch_port", "cable_serial"}},
    [FAMILY_CONFIG_LOADED] = {PER_NODE, GAUGE, "hca_exporter_config_last_reload_successful",
                              "0 while the configuration file is bad and an earlier one is in use."},
    [BUILD_INFO] = {PER_NODE, GAUGE, "hca_exporter_build_info", "The exporter's version.", {"version", "revision"}},
    [RECORDING] = {PER_NODE, GAUGE, "hca_exporter_recording",
                   "1 if the values come from a recording or a sample tree, and not from this machine."},
    [SUCCESS] = {PER_NODE,
                 GAUGE,
                 "hca_collector_success",
                 "0 if the last poll could read nothing, or is stuck and its samples are withdrawn.",
                 {"collector", "device"}},
    [DURATION] = {PER_NODE,
                  GAUGE,
                  "hca_collector_duration_seconds",
                  "How long the last finished poll took.",
                  {"collector", "device"}},
    [LAST_SUCCESS] = {PER_NODE,
                      GAUGE,
                      "hca_collector_last_success_timestamp_seconds",
                      "When the samples were read, in Unix time. Scrapes are answered from memory.",
                      {"collector", "device"}},
    [ERRORS] = {PER_NODE,
                COUNTER,
                "hca_collector_errors_total",
                "Readings lost to a missing, unreadable or malformed source.",
                {"collector", "device"}},
};
const size_t exporter_family_count = LENGTH(exporter_families);

struct collector_summary view_sum_up(const struct view *view, const struct report *first)
{
    struct collector_summary sum = {first, first};
    bool has_failure = false, has_reading = false;
    usec_t latest_with_failure = 0;

    for (; sum.end < view->reports + view->count && sum.end->collector == first->collector &&
           sum.end->device == first->device;
         sum.end++) {
        const struct outcome *part = &sum.end->outcome;

        sum.is_published |= sum.end->block != NULL;
        sum.outcome.errors += part->errors;
        sum.outcome.duration = part->duration;
        sum.outcome.succeeded_at = MAX(sum.outcome.succeeded_at, part->succeeded_at);
        if (part->failed)
            latest_with_failure = MAX(latest_with_failure, part->succeeded_at);
        has_failure |= part->failed;
        has_reading |= !part->failed && sum.end->block && sum.end->block->count > 0;
    }
    sum.outcome.failed = has_failure && !has_reading;
    if (sum.outcome.failed)
        sum.outcome.succeeded_at = latest_with_failure;
    return sum;
}

static void describe(struct builder *builder, const struct collector_summary *sum)
{
    const char *const *labels = LABELS(collectors[sum->first->collector]->name, sum->first->device);
    const struct outcome *outcome = &sum->outcome;

    builder_add(builder, &exporter_families[SUCCESS], COUNT(!outcome->failed), labels);
    builder_add(builder, &exporter_families[ERRORS], COUNT(outcome->errors), labels);
    if (sum->is_published)
        builder_add(builder, &exporter_families[DURATION], REAL(to_seconds(outcome->duration)), labels);
    if (outcome->succeeded_at)
        builder_add(builder, &exporter_families[LAST_SUCCESS],
                    REAL(to_seconds(outcome->succeeded_at / MILLISECOND * MILLISECOND)), labels);
}

int view_render(const struct view *view, collector_set selection, struct buffer *out)
{
    CLEANUP(builder_done) struct builder builder = {0};
    AUTO_FREE const struct block **blocks = calloc(view->count + 2, sizeof(*blocks));
    size_t count = 0;

    if (!blocks)
        return -ENOMEM;
    builder_add(&builder, &exporter_families[BUILD_INFO], COUNT(1), LABELS(VERSION, REVISION));
    builder_add(&builder, &exporter_families[RECORDING], COUNT(!view->host->live), NULL);
    struct collector_summary sum = {.end = view->reports};
    FOREACH_N (report, view->reports, view->count) {
        if (!(selection & COLLECTOR_BIT(report->collector)))
            continue;
        if (report >= sum.end) {
            sum = view_sum_up(view, report);
            describe(&builder, &sum);
        }
        if (report->block)
            blocks[count++] = report->block;
    }

    AUTO_FREE struct block *own = builder_seal(&builder, "");
    if (!own)
        return -ENOMEM;
    blocks[count++] = own;
    if (view->verdict)
        blocks[count++] = view->verdict;
    return exposition_render_some(out, blocks, count, metrics_profile);
}
