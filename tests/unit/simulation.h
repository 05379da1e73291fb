/* A node on a simulated clock, whose samples are set by name and shown to the health checks every 5 s. */
#pragma once

#include <stdio.h>

#include "daemon/health/health.h"
#include "daemon/health/history/json.h"
#include "tests/unit/suite.h"

#define STEP (5 * SECOND)
#define GIGABITS 125e6
#define ABSENT (-1)
#define LONG_UP (1000 * HOUR)

struct series {
    size_t collector;
    const struct family *family;
    int port;
    double value;
    const char *labels[MAX_LABELS];
};

/* An adapter, or the node. */
struct part {
    char *name;
    struct buffer series;
    collector_set collectors; /* that have any of them */
    bool absent, hangs, fails, stale;
    usec_t slow_interval; /* of its ethtool collector; 0 for every poll */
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
    struct buffer reports, saved;
    struct view view;
    instant now;
    usec_t wall_clock;
    char boot_id[BOOT_ID_SIZE];
    enum status worst; /* of any finding since the last run() began */
} sim;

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
    VALUE(part, "hca_port_enabled_lanes") = NAN;
    VALUE(part, "hca_port_enabled_rate_bytes_per_second") = NAN;
    VALUE(part, "hca_port_carrier_losses_total") = 2;
}

static inline struct block *seal(const struct part *part, size_t collector)
{
    static struct builder builder;
    bool fails = part->fails && !collectors[collector]->never_stale;

    if (part->name)
        builder_set_device(&builder, part->name);
    FOREACH_N (series, SERIES(part), SERIES_COUNT(part))
        if (series->collector == collector) {
            builder.port = series->port;
            builder.read_at = sim.wall_clock;
            builder_add(&builder, series->family, REAL(fails ? NAN : series->value), series->labels);
        }

    struct block *block = builder_seal(&builder, fails ? "state: Input/output error" : "");
    block->outcome =
        (struct outcome){.succeeded_at = sim.wall_clock, .expires_at = (usec_t)sim.now + HOUR, .failed = fails};
    return block;
}

static inline void report_part(const struct part *part, struct block **blocks)
{
    for (size_t i = 0; i < collector_count && !part->absent; i++) {
        if (!(part->collectors & COLLECTOR_BIT(i)))
            continue;

        bool is_slow = part->slow_interval && equal(collectors[i]->name, part->name ? "ethtool" : "driver");

        if (!is_slow || !blocks[i] || (usec_t)sim.now % part->slow_interval == 0) {
            free(blocks[i]);
            blocks[i] = seal(part, i);
        }
        if (!(sim.enabled & COLLECTOR_BIT(i)))
            continue;

        struct report report = {i, part->name, blocks[i], blocks[i]->outcome, part->hangs};
        if ((part->hangs || part->stale) && !collectors[i]->never_stale) {
            report.block = NULL;
            report.outcome.failed = true;
        }
        buffer_add(&sim.reports, &report, sizeof(report));
    }
}

static inline void publish(void)
{
    sim.reports.size = 0;
    report_part(NODE, sim.blocks[256]);
    for (size_t i = 0; i < sim.count; i++)
        report_part(&sim.parts[i], sim.blocks[i]);
    sim.view = (struct view){&sim.host, BUFFER_ITEMS(&sim.reports, struct report),
                             BUFFER_COUNT(&sim.reports, struct report), sim.enabled, true};
    health_evaluate(&sim.health, &sim.view, sim.now);
    if (sim.health.raised_count > 0)
        sim.worst = MAX(sim.worst, sim.health.status);
    /* Only what the daemon would have saved by now survives a restart, as if each were a crash. */
    if (sim.health.history.changed) {
        sim.saved.size = sim.health.history.changed = 0;
        ck_assert_int_eq(
            history_encode(&sim.health.history, &(struct moment){sim.now, sim.wall_clock, sim.boot_id}, &sim.saved), 0);
    }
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
    const struct moment moment = {sim.now, sim.wall_clock, sim.boot_id};

    health_done(&sim.health);
    sim.health = (struct health){.config = &sim.config, .single_poll = single_poll};
    if (sim.saved.size > 0)
        ck_assert_int_eq(history_decode(&sim.health.history, &moment, sim.saved.data, sim.saved.size), 0);
    health_begin(&sim.health, sim.now, sim.boot_id);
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

static inline void clear(const char *target)
{
    ck_assert_int_eq(history_forget(&sim.health.history, target), 0);
    publish();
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
    return sim.health.finding_count > 0 ? sim.health.findings[0].message : sim.health.doubt;
}

#define ASSERT_SAYS(part) ck_assert_msg(strstr(first_message(), part), "it says: %s", first_message())
#define ASSERT_VERDICT(wanted)                                                                                         \
    ck_assert_msg(sim.health.status == (wanted), "%s: %s", status_name(sim.health.status), first_message())
#define ASSERT_STATUS(check, subject, wanted) ck_assert_int_eq(status(check, subject), wanted)

/* No finding at any time, and healthy in the end. */
#define ASSERT_QUIET(duration)                                                                                         \
    do {                                                                                                               \
        ck_assert_msg(run(duration) == STATUS_HEALTHY, "a finding was raised: %s", first_message());                   \
        ASSERT_VERDICT(STATUS_HEALTHY);                                                                                \
    } while (0)

/* Nothing until the default hold time is over, and then this finding alone. */
#define ASSERT_HELD_THEN_RAISED(check, subject, severity)                                                              \
    do {                                                                                                               \
        ck_assert_msg(run(30 * SECOND) == STATUS_HEALTHY, "not held: %s", first_message());                            \
        run(STEP);                                                                                                     \
        ASSERT_ONLY(check, subject, severity);                                                                         \
    } while (0)

#define ASSERT_ONLY(check, subject, severity)                                                                          \
    do {                                                                                                               \
        ASSERT_VERDICT(severity);                                                                                      \
        ASSERT_STATUS(check, subject, severity);                                                                       \
        ck_assert_uint_eq(sim.health.raised_count, 1);                                                                 \
    } while (0)
