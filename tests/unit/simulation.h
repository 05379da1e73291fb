/* A node on a simulated clock, whose samples are set by name and shown to the health checks every 5 s. */
#pragma once

#include <stdio.h>

#include "daemon/health/health.h"
#include "daemon/health/history/edits.h"
#include "daemon/health/history/json.h"
#include "daemon/health/report/summary.h"
#include "lib/net/statistics.h"
#include "lib/node/pcie.h"
#include "lib/rdma/port_counters.h"
#include "tests/unit/suite.h"

#define STEP (5 * SECOND)
#define GIGABITS 125e6
#define ABSENT (-1)
#define LONG_UP (1000 * HOUR)

struct series {
    size_t collector;
    const struct family *family;
    int port, key;
    double value;
    const char *labels[MAX_LABELS];
};

/* An adapter, or the node. */
struct part {
    char *name;
    struct buffer series;
    collector_set collectors; /* that have any of them */
    bool absent, hangs, fails, stale;
    /* Collectors that read only once in `slow_interval`, unless a check asks; and those that lose all they read. */
    collector_set slow, losing, asked;
    usec_t slow_interval;
};

static struct {
    struct part node, parts[256];
    size_t count;
    struct names names; /* none is freed early, so that each instance of a device has its own address */
    struct host host;
    collector_set enabled;
    struct config config;
    struct health health;
    struct block *blocks[257][64];
    struct buffer reports, saved, report;
    struct view view;
    int listing_error;
    instant now, saved_at;
    usec_t wall_clock;
    char boot_id[BOOT_ID_SIZE];
    enum status worst; /* of any finding since the last run() began */
} sim;

#define COLLECTOR_NAMED(name) COLLECTOR_BIT(collector_index(name))
#define NODE (&sim.node)
#define SERIES(part) BUFFER_ITEMS(&(part)->series, struct series)
#define SERIES_COUNT(part) BUFFER_COUNT(&(part)->series, struct series)

static inline struct series find_family(const char *name)
{
    for (size_t i = 0; i < collector_count; i++)
        FOREACH_N (family, collectors[i]->families, collectors[i]->family_count)
            if (same_text(family->name, name))
                return (struct series){i, family};
    ck_abort_msg("no collector has %s", name);
    abort();
}

static inline bool has_labels(const struct series *series, const char *const *labels)
{
    for (size_t i = 0; i < MAX_LABELS; i++)
        if (series->labels[i] != labels[i] && !same_text(series->labels[i], labels[i]))
            return false;
    return true;
}

/* What the collector would give emit_keyed() beside that label. */
static inline int key_of(const char *label, const char *value)
{
    static const char *const severities[PCIE_SEVERITIES] = {"correctable", "nonfatal", "fatal"};

    for (int i = 0; equal(label, "counter") && i < PORT_COUNTERS; i++)
        if (same_text(port_counter_files[i].name, value))
            return i;
    for (int i = 0; equal(label, "severity") && i < PCIE_SEVERITIES; i++)
        if (equal(severities[i], value))
            return i;
    if (equal(label, "priority") || equal(label, "lane"))
        return equal(value, "global") ? WHOLE_LINK : *value - '0';
    return 0;
}

/* Finds or adds the series with these labels, which come as names and values in turn. NAN leaves it out. */
static inline double *series_of(struct part *part, int port, const char *name, const char *const *pairs)
{
    struct series wanted = find_family(name);

    for (; *pairs; pairs += 2) {
        size_t i = 0;

        while (wanted.family->labels[i] && !equal(wanted.family->labels[i], pairs[0]))
            i++;
        ck_assert_msg(wanted.family->labels[i], "%s has no label %s", name, pairs[0]);
        wanted.labels[i] = pairs[1];
        wanted.key |= pairs[1] ? key_of(pairs[0], pairs[1]) : 0;
    }
    wanted.port = port;
    part->collectors |= COLLECTOR_BIT(wanted.collector);
    FOREACH_N (series, SERIES(part), SERIES_COUNT(part))
        if (series->family == wanted.family && series->port == port &&
            (ends_with(name, "_info") || has_labels(series, wanted.labels))) {
            memcpy(series->labels, wanted.labels, sizeof(wanted.labels));
            return &series->value;
        }
    buffer_add(&part->series, &wanted, sizeof(wanted));
    return &SERIES(part)[SERIES_COUNT(part) - 1].value;
}

#define PORT_VALUE(part, port, name, ...) (*series_of(part, port, name, (const char *const[24]){__VA_ARGS__}))
/* Of port 1, the device or the node, as the family has it. The labels may be a single NULL. */
#define LABELLED(part, name, ...) PORT_VALUE(part, 1, name, __VA_ARGS__)
#define VALUE(part, name) LABELLED(part, name, NULL)

/* For a series whose key no label spells out: KEYED(VALUE(…), key) = 1. */
static inline double *with_key(double *value, int key)
{
    ((struct series *)(void *)((char *)value - offsetof(struct series, value)))->key = key;
    return value;
}

#define KEYED(value, key) (*with_key(&(value), key))

/* The rate of the narrowest PCIe link, in Gb/s, and of that link at its best. */
static inline void set_pcie(struct part *part, double now, double best)
{
    VALUE(part, "hca_pcie_path_rate_bytes_per_second") = now * GIGABITS;
    LABELLED(part, "pcie_degraded_link", "now", "less", "best", "more") = now < best ? now * GIGABITS : NAN;
}

static inline void name_device(struct part *part, const char *name)
{
    ck_assert_int_eq(names_add(&sim.names, name), 0);
    part->name = sim.names.items[sim.names.count - 1];
}

static inline void identify(struct part *part, const char *address, const char *guid, const char *firmware)
{
    LABELLED(part, "hca_device_info", "driver", "mlx5_core", "board_id", "MT_1", "firmware", firmware, "pci_address",
             address, "node_guid", guid) = 1;
}

static inline void set_link(struct part *part, const char *speed, unsigned lanes)
{
    LABELLED(part, "hca_port_info", "link_layer", "InfiniBand", "speed", speed) = 1;
    VALUE(part, "port_link_layer") = LAYER_INFINIBAND;
    VALUE(part, "port_speed") = link_speed_from_name(speed);
    VALUE(part, "hca_port_state") = PORT_ACTIVE;
    VALUE(part, "hca_port_physical_state") = PHYSICAL_LINK_UP;
    VALUE(part, "hca_port_lanes") = lanes;
    VALUE(part, "hca_port_rate_bytes_per_second") = link_data_rate(link_speed_from_name(speed), lanes);
}

static inline void set_capability(struct part *part, const char *best, const char *enabled, unsigned lanes)
{
    LABELLED(part, "hca_port_capability_info", "best_speed", best, "enabled_speed", enabled) = 1;
    VALUE(part, "hca_port_best_lanes") = 4;
    VALUE(part, "hca_port_enabled_lanes") = lanes;
    VALUE(part, "hca_port_best_rate_bytes_per_second") = link_data_rate(link_speed_from_name(best), 4);
    VALUE(part, "hca_port_enabled_rate_bytes_per_second") = link_data_rate(link_speed_from_name(enabled), lanes);
}

static inline void set_down(struct part *part)
{
    VALUE(part, "hca_port_state") = PORT_DOWN;
    VALUE(part, "hca_port_physical_state") = 2;
    VALUE(part, "hca_port_lanes") = NAN;
    VALUE(part, "hca_port_rate_bytes_per_second") = NAN;
}

/* A healthy 4X NDR adapter with one port. */
static inline struct part *add_adapter(const char *name, const char *address, const char *guid)
{
    struct part *part = &sim.parts[sim.count++];

    name_device(part, name);
    identify(part, address, guid, "28.39.1002");
    set_link(part, "NDR", 4);
    set_capability(part, "NDR", "NDR", 4);
    LABELLED(part, "hca_port_peer_info", "peer_port", "6", "peer_description", "leaf-01") = 1;
    VALUE(part, "hca_port_link_downed_total") = 7;
    VALUE(part, "hca_port_symbol_errors_total") = 1000;
    return part;
}

static inline void make_ethernet(struct part *part)
{
    LABELLED(part, "hca_port_info", "link_layer", "Ethernet") = 1;
    VALUE(part, "port_link_layer") = LAYER_ETHERNET;
    VALUE(part, "port_speed") = SPEED_UNKNOWN;
    VALUE(part, "hca_port_enabled_lanes") = NAN;
    VALUE(part, "hca_port_enabled_rate_bytes_per_second") = NAN;
    VALUE(part, "hca_port_carrier_losses_total") = 2;
}

static inline void make_virtual(struct part *part, const char *address)
{
    LABELLED(part, "hca_device_info", "function", "virtual", "pci_address", address) = 1;
    VALUE(part, "device_is_virtual") = 1;
}

static inline void make_slow(struct part *part, const char *collector, usec_t interval)
{
    part->slow |= COLLECTOR_NAMED(collector);
    part->slow_interval = interval;
}

static inline struct block *seal(const struct part *part, size_t collector)
{
    static struct builder builder;
    bool fails = (part->fails && !collectors[collector]->never_stale) || part->losing & COLLECTOR_BIT(collector);

    if (part->name)
        builder_set_device(&builder, part->name);
    builder.read_at = (usec_t)sim.now;
    FOREACH_N (series, SERIES(part), SERIES_COUNT(part))
        if (series->collector == collector) {
            builder.port = series->port;
            builder.key = series->key;
            builder_add(&builder, series->family, REAL(fails ? NAN : series->value), series->labels);
        }

    struct block *block = builder_seal(&builder, fails ? "state: Input/output error" : "");
    block->outcome =
        (struct outcome){.read_at = (usec_t)sim.now, .succeeded_at = sim.wall_clock, .failed = fails, .lost = fails};
    return block;
}

static inline void report_part(struct part *part, struct block **blocks)
{
    for (size_t i = 0; i < collector_count && !part->absent; i++) {
        if (!(part->collectors & COLLECTOR_BIT(i)))
            continue;
        if (!(part->slow & ~part->asked & COLLECTOR_BIT(i)) || !blocks[i] ||
            (usec_t)sim.now % part->slow_interval == 0) {
            free(blocks[i]);
            blocks[i] = seal(part, i);
        }
        if (!(sim.enabled & COLLECTOR_BIT(i)))
            continue;

        struct report report = {.collector = i,
                                .families = collectors[i]->families,
                                .family_count = collectors[i]->family_count,
                                .device = part->name,
                                .block = blocks[i],
                                .outcome = blocks[i]->outcome,
                                .stalled = part->hangs};
        if ((part->hangs || part->stale) && !collectors[i]->never_stale) {
            report.block = NULL;
            report.outcome.failed = true;
        }
        buffer_add(&sim.reports, &report, sizeof(report));
    }
    part->asked = 0;
}

#define MOMENT (&(const struct moment){sim.now, sim.wall_clock, sim.boot_id})
#define VERDICT (sim.health.verdict.status)
#define RAISED_COUNT (sim.health.verdict.raised_count)
#define FINDINGS (sim.health.results.findings.items)

/* Only what the daemon would have saved by now survives a restart, as if each were a crash. */
static inline void save_if_due(void)
{
    static const usec_t delays[] = {[SAVE_NOTHING] = HOUR, [SAVE_SOON] = MINUTE, [SAVE_NOW] = 0};

    if (sim.health.single_poll || is_within(sim.saved_at, sim.now, delays[sim.health.history.unsaved]))
        return;
    sim.saved.size = 0;
    sim.saved_at = sim.now;
    sim.health.history.unsaved = SAVE_NOTHING;
    ck_assert_int_eq(history_encode(&sim.health.history, MOMENT, &sim.saved), 0);
}

static inline void publish(void)
{
    const struct buffer *rereads = &sim.health.results.rereads;

    sim.reports.size = 0;
    report_part(NODE, sim.blocks[256]);
    for (size_t i = 0; i < sim.count; i++)
        report_part(&sim.parts[i], sim.blocks[i]);
    sim.view = (struct view){&sim.host,
                             BUFFER_ITEMS(&sim.reports, struct report),
                             BUFFER_COUNT(&sim.reports, struct report),
                             sim.enabled,
                             .ready = true,
                             .listing_error = sim.listing_error};
    health_evaluate(&sim.health, &sim.view, MOMENT);
    if (RAISED_COUNT > 0)
        sim.worst = MAX(sim.worst, VERDICT);
    FOREACH_N (wanted, BUFFER_ITEMS(rereads, struct reread), BUFFER_COUNT(rereads, struct reread)) {
        NODE->asked |= wanted->device ? 0 : collector_of(wanted->family);
        FOREACH_N (part, sim.parts, sim.count)
            part->asked |= part->name == wanted->device ? collector_of(wanted->family) : 0;
    }
    save_if_due();
}

/* Returns the worst finding at any time meanwhile. */
static inline enum status run(usec_t duration)
{
    sim.worst = STATUS_HEALTHY;
    for (usec_t passed = 0; passed < duration; passed += STEP) {
        sim.now += (instant)STEP;
        sim.wall_clock += STEP;
        publish();
    }
    return sim.worst;
}

static inline void configure(const char *text)
{
    config_done(&sim.config);
    ck_assert_msg(config_parse(&sim.config, "test", text, strlen(text)) == 0, "%s", sim.config.document.error);
}

static inline void restart_as(bool single_poll)
{
    health_done(&sim.health);
    sim.health = (struct health){.config = &sim.config, .single_poll = single_poll};
    sim.saved_at = 0;
    if (sim.saved.size > 0)
        ck_assert_int_eq(history_decode(&sim.health.history, MOMENT, sim.saved.data, sim.saved.size), 0);
    health_begin(&sim.health, MOMENT, !single_poll || sim.saved.size > 0);
    NODE->asked = UINT64_MAX;
    FOREACH_N (part, sim.parts, sim.count)
        part->asked = UINT64_MAX;
    publish();
}

static inline void restart(void)
{
    restart_as(false);
}

/* The daemon starts a minute into the new boot. */
static inline void reboot(usec_t off_for)
{
    sim.boot_id[0]++;
    sim.now = MINUTE;
    sim.wall_clock += off_for + MINUTE;
    restart();
}

/* Its report is then in sim.report. */
static inline int try_edit(struct edit edit)
{
    sim.report.size = 0;

    int r = history_edit(&sim.health.history, &edit, MOMENT, &sim.report);
    publish();
    return r;
}

static inline void clear(const char *target)
{
    ck_assert_int_eq(try_edit((struct edit){EDIT_CLEAR, target}), 0);
}

static inline void retire(const char *target)
{
    ck_assert_int_eq(try_edit((struct edit){EDIT_RETIRE, target}), 0);
}

static inline void silence(const char *target, const char *check, usec_t duration)
{
    ck_assert_int_eq(try_edit((struct edit){EDIT_SILENCE, target, check, .duration = duration}), 0);
}

/* Returns the first of two adapters, on a node that has long been up and that no daemon has seen yet. */
static inline struct part *prepare(const char *configuration)
{
    sim.enabled = COLLECTOR_BIT(collector_count) - 1;
    sim.now = LONG_UP;
    sim.wall_clock = 500000 * HOUR;
    strcpy(sim.boot_id, "0");
    configure(configuration);
    add_adapter("mlx5_0", "0000:1a:00.0", "a");
    add_adapter("mlx5_1", "0000:3b:00.0", "b");
    return sim.parts;
}

/* The same, with the daemon running. */
static inline struct part *begin(const char *configuration)
{
    prepare(configuration);
    restart();
    run(MINUTE);
    return sim.parts;
}

/* The value of hca_check_status, or ABSENT. `subject` is DEVICE[:PORT], or "" for the node. */
static inline int status(const char *check, const char *subject)
{
    const struct block *block = sim.health.view.verdict;
    int found = ABSENT;

    FOREACH_N (sample, block->samples, block->count) {
        const char *device = sample_label(block, sample, "device"), *port = sample_label(block, sample, "port");
        char name[100];

        snprintf(name, sizeof(name), "%s%s%s", device ? device : "", port ? ":" : "", port ? port : "");
        if (same_text(sample_label(block, sample, "check"), check) && equal(name, subject)) {
            ck_assert_msg(found == ABSENT, "%s of %s appears twice", check, subject);
            found = (int)sample->value.count;
        }
    }
    return found;
}

static inline const char *first_message(void)
{
    return sim.health.results.findings.count > 0 && FINDINGS[0].message ? FINDINGS[0].message : "";
}

/* Why a check was not made somewhere, or NULL. */
static inline const char *obstacle(const char *check)
{
    FOREACH_N (finding, FINDINGS, sim.health.results.findings.count)
        if (finding->standing == STANDING_NOT_MADE && equal(finding->check->name, check))
            return finding->reason;
    return NULL;
}

#define ASSERT_SAYS(part) ck_assert_msg(strstr(first_message(), part), "it says: %s", first_message())
#define ASSERT_VERDICT(wanted) ck_assert_msg(VERDICT == (wanted), "%s: %s", status_name(VERDICT), first_message())
#define ASSERT_STATUS(check, subject, wanted) ck_assert_int_eq(status(check, subject), wanted)

/* No finding at any time, and a fault that is being waited out in the end. */
#define ASSERT_PENDING(duration)                                                                                       \
    do {                                                                                                               \
        ck_assert_msg(run(duration) == STATUS_HEALTHY, "a finding was raised: %s", first_message());                   \
        ASSERT_VERDICT(STATUS_UNKNOWN);                                                                                \
        ck_assert_int_eq(FINDINGS[0].standing, STANDING_PENDING);                                                      \
    } while (0)

/* No finding at any time, and healthy in the end. */
#define ASSERT_QUIET(duration)                                                                                         \
    do {                                                                                                               \
        ck_assert_msg(run(duration) == STATUS_HEALTHY, "a finding was raised: %s", first_message());                   \
        ASSERT_VERDICT(STATUS_HEALTHY);                                                                                \
    } while (0)

/* Unknown until the default hold time is over, and then this finding alone. */
#define ASSERT_HELD_THEN_RAISED(check, subject, severity)                                                              \
    do {                                                                                                               \
        ASSERT_PENDING(30 * SECOND);                                                                                   \
        run(STEP);                                                                                                     \
        ASSERT_ONLY(check, subject, severity);                                                                         \
    } while (0)

#define ASSERT_ONLY(check, subject, severity)                                                                          \
    do {                                                                                                               \
        ASSERT_VERDICT(severity);                                                                                      \
        ASSERT_STATUS(check, subject, severity);                                                                       \
        ck_assert_uint_eq(RAISED_COUNT, 1);                                                                            \
    } while (0)
