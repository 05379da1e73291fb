#include "daemon/health/health.h"

#include "daemon/health/history/trends.h"
#include "daemon/health/presence.h"
#include "lib/util/units.h"

/* Large nodes can take this long to get as far as starting services. */
#define LONGEST_BOOT (15 * MINUTE)

void health_begin(struct health *health, instant now, const char *boot_id)
{
    struct history *history = &health->history;
    bool watched_before = *boot_id && equal(history->boot_id, boot_id);
    /* With no history at all, a single poll has no daemon to wait for. */
    bool awaits_daemon = !health->single_poll || (*boot_id && *history->boot_id);

    health->now = now;
    if (!watched_before)
        history->booted_at = awaits_daemon ? now : 0;
    /* A stored time that no boot could have had would start the grace again, and hide a lost adapter. */
    if (history->booted_at > now || history->booted_at >= (instant)LONGEST_BOOT)
        history->booted_at = 0;
    history->loaded_at = history->booted_at;
    history->changed |= !equal(history->boot_id, boot_id);
    text_copy(history->boot_id, sizeof(history->boot_id), boot_id);
}

/* Later rules override earlier ones, key by key. `port` is NULL for one that the device does not have. */
static struct expectation expectation_for(const struct subject *s, const struct port_facts *port, int number)
{
    struct expectation all = {.use = s->device->is_virtual ? USE_UNUSED : USE_AS_SEEN, .speed = SPEED_UNKNOWN};

    FOREACH_N (rule, s->config->ports.items, s->config->ports.count) {
        if ((rule->selector.port != NO_PORT && rule->selector.port != number) ||
            (rule->link_layer != LAYER_UNKNOWN && (!port || rule->link_layer != port_layer(port))) ||
            !rule_reaches(rule, s->record))
            continue;
        all.use = rule->use != USE_AS_SEEN ? rule->use : all.use;
        all.rate = rule->rate > 0 ? rule->rate : all.rate;
        all.speed = rule->speed != SPEED_UNKNOWN ? rule->speed : all.speed;
        all.lanes = rule->lanes ? rule->lanes : all.lanes;
    }
    return all;
}

static int judge_port(const struct subject *device, struct device_record *record, const struct observation *at,
                      struct port_facts *port, int number)
{
    struct subject subject = *device;

    subject.expected = expectation_for(device, port, number);
    if (subject.expected.use == USE_UNUSED)
        return 0;

    struct port_record *past = record_port(record, number);
    if (!past)
        return -ENOMEM;
    /* Several rules may ask for the same missing port. */
    if (!port && past->streaks[CHECK_PORT_STATE].round == at->history->round)
        return 0;
    if (port)
        observe_port(at, past, port);
    subject.number = number;
    subject.past = past;
    subject.port = port;
    subject.streaks = past->streaks;
    check_port(&subject);
    return 0;
}

static int judge_device(const struct subject *node, struct device_record *record, const struct buffer *boards)
{
    const struct subject subject = subject_for(node, record);
    const struct observation at = {&node->health->history, node->config, node->health->now, subject.settled};
    struct device_facts *device = record->facts;
    int r = 0;

    if (!device->is_virtual) {
        observe_device(&at, record);
        check_device(&subject);
        check_firmware(&subject, boards);
    }
    FOREACH_N (port, device->ports, device->port_count)
        if (r == 0 && (device->answers || device->fails))
            r = judge_port(&subject, record, &at, port, port->number);
    FOREACH_N (rule, node->config->ports.items, node->config->ports.count) {
        int number = rule->selector.port;

        /* "Port 2 of any device" is about those that have one. */
        if (r == 0 && device->answers && rule->use == USE_ACTIVE && rule->selector.device && number != NO_PORT &&
            rule->link_layer == LAYER_UNKNOWN && !facts_port(device, number) &&
            pattern_is_literal(rule->selector.device) && rule_reaches(rule, record))
            r = judge_port(&subject, record, &at, NULL, number);
    }
    return r;
}

static void doubt_the_view(const struct subject *node)
{
    if (!node->health->view.ready)
        doubt(node, CHECK_COUNT, "The first poll is still running.");
    if (!node->facts->has_states)
        doubt(node, CHECK_COUNT, "The collector of port states is off.");
}

static void doubt_silence(const struct subject *node)
{
    FOREACH_N (device, node->facts->devices, node->facts->device_count)
        if (device->answers)
            return;
    if (node->facts->device_count > 0)
        doubt(node, CHECK_COUNT, "No RDMA device answers.");
}

/* With no history, a node whose links have yet to come up would pass for one that uses none. */
static void doubt_a_dark_start(const struct subject *node)
{
    const struct facts *facts = node->facts;

    FOREACH_N (device, facts->devices, facts->device_count)
        FOREACH_N (port, device->ports, device->port_count)
            if (port_is_active(port))
                return;
    if (facts->device_count > 0 || facts->bare_functions.size > 0)
        doubt(node, CHECK_PORT_STATE, "Too early to tell: no port is active yet.");
}

/* It takes the ports down before it unloads the drivers, and that can take minutes. */
static void follow_openibd(struct health *health)
{
    const char *state = health->facts.openibd_state;
    struct history *history = &health->history;

    if (!same_text(state, "activating") && !same_text(state, "deactivating"))
        return;
    history->loaded_at = health->now;
    FOREACH_N (place, RECORDS(history), RECORD_COUNT(history))
        (*place)->loaded_at = health->now;
}

static int judge_all(struct subject *node, instant loaded_at)
{
    CLEANUP(buffer_done) struct buffer boards = {0};
    struct health *health = node->health;
    struct history *history = &health->history;

    int r = facts_gather(&health->facts, &health->view);
    if (r < 0 || (r = history_match(history, &health->facts, loaded_at)) < 0)
        return r;
    doubt_the_view(node);
    follow_openibd(health);
    node->settled = health->now - history->loaded_at >= (instant)node->config->grace;
    bool starting = !node->settled;

    /* A device whose first poll has not ended is not in the view yet. */
    bool reloading = health->view.ready && check_presence(node);
    list_boards(&health->facts, &boards);
    FOREACH_N (place, RECORDS(history), RECORD_COUNT(history))
        if (r == 0 && (*place)->facts)
            r = judge_device(node, *place, &boards);
    node->settled &= !reloading;
    if (health->view.ready)
        check_node(node);
    if (starting)
        doubt_a_dark_start(node);
    history_sweep(history);
    return r;
}

static int by_standing_and_severity(const void *a, const void *b)
{
    const struct finding *first = a, *second = b;

    if (first->standing != second->standing)
        return first->standing < second->standing ? -1 : 1;
    if (first->severity != second->severity)
        return first->severity > second->severity ? -1 : 1;
    return first->order < second->order ? -1 : 1;
}

static void drop_results(struct health *health)
{
    FOREACH_N (finding, health->findings, health->finding_count)
        free(finding->message);
    health->finding_storage.size = health->finding_count = health->raised_count = 0;
    health->status = STATUS_HEALTHY;
    health->doubt[0] = '\0';
    memset(health->obstacles, 0, sizeof(health->obstacles));
    free(TAKE(health->samples));
}

/* What has no finding is not thereby healthy. */
static void mark_unknown(struct health *health)
{
    FOREACH_N (device, health->facts.devices, health->facts.device_count) {
        if (device->status == STATUS_HEALTHY && !device->answers)
            device->status = STATUS_UNKNOWN;
        FOREACH_N (port, device->ports, device->port_count)
            if (port->status == STATUS_HEALTHY && (!is_known(port->state) || port->in_doubt))
                port->status = STATUS_UNKNOWN;
    }
}

static void conclude(struct health *health)
{
    mark_unknown(health);
    health->findings = BUFFER_ITEMS(&health->finding_storage, struct finding);
    health->finding_count = BUFFER_COUNT(&health->finding_storage, struct finding);
    if (health->finding_count > 1)
        qsort(health->findings, health->finding_count, sizeof(*health->findings), by_standing_and_severity);
    FOREACH_N (finding, health->findings, health->finding_count)
        health->raised_count += finding->standing == STANDING_RAISED;
    if (health->status == STATUS_HEALTHY && *health->doubt)
        health->status = STATUS_UNKNOWN;

    builder_add(&health->builder, &exporter_families[FAMILY_VERDICT], COUNT(health->status), NULL);
    if (health->has_config_file)
        builder_add(&health->builder, &exporter_families[FAMILY_CONFIG_LOADED], COUNT(!*health->notes[NOTE_CONFIG]),
                    NULL);
    health->view.verdict = health->samples = builder_seal(&health->builder, "");
}

void health_evaluate(struct health *health, const struct view *view, instant now)
{
    struct history *history = &health->history;
    struct subject node = {health, health->config, &health->facts, history->streaks, .number = NO_PORT};
    /* Devices that the first poll finds were loaded at some time since the boot. */
    instant loaded_at = health->view.ready ? now : history->loaded_at;

    health->had_findings = health->raised_count > 0;
    drop_results(health);
    health->view = *view;
    health->elapsed = (usec_t)(now - health->now);
    health->now = now;
    history->round++;

    if (judge_all(&node, loaded_at) < 0)
        doubt(&node, CHECK_COUNT, "Out of memory.");
    doubt_silence(&node);
    conclude(health);
}

void health_done(struct health *health)
{
    drop_results(health);
    buffer_done(&health->finding_storage);
    builder_done(&health->builder);
    facts_done(&health->facts);
    history_done(&health->history);
}

void health_summarize(const struct health *health, struct buffer *out)
{
    size_t ports = 0, active = 0, devices = health->facts.device_count;

    FOREACH_N (device, health->facts.devices, devices) {
        ports += device->port_count;
        FOREACH_N (port, device->ports, device->port_count)
            active += port_is_active(port);
    }
    if (health->raised_count > 0)
        buffer_add_text(out, health->findings[0].message);
    else if (health->status == STATUS_UNKNOWN)
        buffer_add_text(out, health->doubt);
    else if (devices == 0 && health->facts.bare_functions.size > 0)
        buffer_printf(out, "The node has no RDMA device, though PCI function %s could have one.",
                      BUFFER_ITEMS(&health->facts.bare_functions, struct bare_function)->pci_address);
    else if (devices == 0)
        buffer_add_text(out, "The node has no RDMA device.");
    else
        buffer_printf(out, "%zu of %zu port%s active on %zu device%s.", active, ports, plural((double)ports), devices,
                      plural((double)devices));
    if (health->raised_count > 1)
        buffer_printf(out, " (%zu more finding%s)", health->raised_count - 1, plural((double)health->raised_count - 1));
}

const char *health_obstacle(const struct health *health, enum check_id check)
{
    if (health->single_poll && checks[check].needs_watching)
        return "one poll cannot show a change";
    if (!(collectors_with(checks[check].family) & health->view.enabled))
        return "the collector is off";
    return health->obstacles[check];
}
