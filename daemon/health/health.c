#include "daemon/health/health.h"

#include "daemon/health/cable_info.h"
#include "daemon/health/debouncer.h"
#include "daemon/health/history/match.h"
#include "daemon/health/history/observe.h"
#include "daemon/health/presence.h"
#include "lib/util/log.h"

/* Large nodes can take this long to get as far as starting services. */
#define LONGEST_BOOT (15 * MINUTE)
/* The first instant of a boot. */
#define BOOT 1

void health_begin(struct health *health, const struct moment *moment, bool awaits_daemon)
{
    struct history *history = &health->history;
    instant began = awaits_daemon && moment->now < (instant)LONGEST_BOOT ? moment->now : BOOT;

    health->moment = *moment;
    if (history->grace.renewed != 0 && equal(history->boot_id, moment->boot_id))
        return;
    history->grace = (struct grace){began, began};
    check_records_start_afresh(history->checks);
    FOREACH_N (place, RECORDS(history), RECORD_COUNT(history)) {
        record_start_afresh(*place);
        (*place)->grace = history->grace;
    }
    text_copy(history->boot_id, sizeof(history->boot_id), moment->boot_id);
    history_changed(history, SAVE_NOW);
}

/* Later rules override earlier ones, key by key. */
static struct expectation expectation_for(const struct subject *s)
{
    bool is_virtual = s->device && s->device->is_virtual, is_named = false;
    struct expectation all = {.use = is_virtual ? USE_UNUSED : USE_AS_SEEN, .speed = SPEED_UNKNOWN};

    FOREACH_N (rule, s->config->ports.items, s->config->ports.count) {
        if ((rule->selector.port != NO_PORT && rule->selector.port != s->number) ||
            (rule->link_layer != LAYER_UNKNOWN && (!s->port || rule->link_layer != s->port->layer)) ||
            !rule_reaches(rule, s->record))
            continue;
        is_named = true;
        all.use = rule->use != USE_AS_SEEN ? rule->use : all.use;
        all.rate = rule->rate > 0 ? rule->rate : all.rate;
        all.speed = rule->speed != SPEED_UNKNOWN ? rule->speed : all.speed;
        all.lanes = rule->lanes ? rule->lanes : all.lanes;
        all.peer = rule->peer ? rule->peer : all.peer;
        all.mtu = rule->mtu ? rule->mtu : all.mtu;
        all.pkey = rule->pkey ? rule->pkey : all.pkey;
    }
    if (s->record->is_management && !is_named)
        all.use = USE_UNUSED;
    return all;
}

static struct subject port_subject(const struct subject *device, int number)
{
    struct subject subject = *device;

    subject.number = number;
    subject.port = facts_port(device->device, number);
    subject.expected = expectation_for(&subject);
    return subject;
}

/* "Port 2 of any device" is about those that have one. */
static bool asks_for_port(const struct expectation *rule, const struct device_record *record)
{
    return rule->use == USE_ACTIVE && rule->selector.device && rule->selector.port != NO_PORT &&
           rule->link_layer == LAYER_UNKNOWN && pattern_is_literal(rule->selector.device) && rule_reaches(rule, record);
}

static bool is_asked_for(const struct subject *s)
{
    FOREACH_N (rule, s->config->ports.items, s->config->ports.count)
        if (rule->selector.port == s->number && asks_for_port(rule, s->record))
            return true;
    return false;
}

/* Ports are judged by their records, so that one which cannot be read keeps its findings. */
static int add_port_records(const struct subject *device, struct device_record *record)
{
    if (!record->facts)
        return 0;
    FOREACH_N (port, record->facts->ports, record->facts->port_count)
        if (port_subject(device, port->number).expected.use != USE_UNUSED && !record_port(record, port->number))
            return -ENOMEM;
    FOREACH_N (rule, device->config->ports.items, device->config->ports.count)
        if (asks_for_port(rule, record) && !record_port(record, rule->selector.port))
            return -ENOMEM;
    return 0;
}

static void judge_port(struct health *health, const struct subject *device, struct port_record *past)
{
    struct subject subject = port_subject(device, past->number);
    struct port_facts *port = facts_port(device->device, past->number);

    subject.past = past;
    if (!port && subject.expected.use == USE_ACTIVE && !is_asked_for(&subject))
        subject.expected.use = USE_AS_SEEN;
    if (port)
        observe_port(&health->history, past, port, device->now, device->settled);
    if (subject.expected.use == USE_UNUSED || (past->retired && subject.expected.use != USE_ACTIVE)) {
        if (check_records_done(&past->checks))
            history_changed(&health->history, SAVE_NOW);
        return;
    }

    enum status status = judge_subject(&health->results, &subject, &past->checks);
    if (port)
        port->status = status;
    add_cable_info(&health->results.samples, &subject);
}

static int judge_device(struct health *health, const struct subject *node, struct device_record *record)
{
    struct device_facts *device = record->facts;
    struct subject subject = *node;

    subject.name = record->label;
    subject.record = record;
    subject.device = device;
    if (device)
        subject.settled = grace_is_over(&record->grace, node->config, node->now);
    if (!(device && device->is_virtual) && (!record->retired || record->is_expected)) {
        enum status status = judge_subject(&health->results, &subject, &record->checks);

        if (device)
            device->status = status;
    }

    int r = add_port_records(&subject, record);
    FOREACH_N (past, PORTS(record), PORT_COUNT(record))
        judge_port(health, &subject, past);
    if (device && device->answers)
        history_set(&health->history, &record->is_new, false);
    return r;
}

static void renew(struct history *history, struct grace *grace, const struct subject *node)
{
    history_changed(history, grace_is_over(grace, node->config, node->now) ? SAVE_NOW : SAVE_SOON);
    grace_renew(grace, node->config, node->now);
}

/* Devices that the first poll finds were loaded at some time since the boot, or since the last daemon saw them. */
static void follow_grace(struct history *history, const struct subject *node, bool is_first_poll)
{
    bool for_all = is_openibd_at_work(node->facts), for_node = for_all;

    FOREACH_N (place, RECORDS(history), RECORD_COUNT(history)) {
        struct device_record *record = *place;
        bool has_appeared = record->facts && record->has_appeared;
        bool is_fresh = has_appeared && (!is_first_poll || (record->gone_at != 0 && !node->single_poll));

        if (has_appeared && is_first_poll && record->grace.renewed == 0)
            record->grace = history->grace;
        if (record->facts && record->facts->is_virtual && is_fresh)
            grace_renew(&record->grace, node->config, node->now);
        else if (for_all || is_fresh)
            renew(history, &record->grace, node);
        for_node |= is_fresh && !record->facts->is_virtual;
    }
    if (!for_node)
        return;
    renew(history, &history->grace, node);
    /* The node's counts were short for want of that device, whose ports need their own time to come up. */
    if (!for_all && history->checks && !grace_is_over(&history->grace, node->config, node->now))
        FOREACH_N (record, history->checks, check_count)
            restart_wait(&record->real.streak);
}

static void doubt_the_view(struct health *health)
{
    struct results *results = &health->results;

    if (health->view.listing_error == -E2BIG)
        add_doubt(results, CAUSE_BLIND, "There are too many RDMA devices to watch; choose with --device.include.");
    else if (health->view.listing_error < 0)
        add_doubt(results, CAUSE_BLIND, "The RDMA devices cannot be listed: %s.",
                  error_text(health->view.listing_error));
    if (!health->view.ready)
        add_doubt(results, CAUSE_STARTING, "The first poll is still running.");
    if (!health->facts.has_states)
        add_doubt(results, CAUSE_ERROR, "The collector of port states is off.");
    if (health->history_is_unread)
        add_doubt(results, CAUSE_BLIND, "%s", health->notes[NOTE_HISTORY_LOAD]);
}

static bool is_unexplained(const struct device_record *record, const struct port_record *port)
{
    const struct port_facts *facts = facts_port(record->facts, port->number);

    return port->checks && !port->was_active && !(facts && port_is_active(facts));
}

/* Virtual functions are not judged, and may be all that a node has. */
static void doubt_silent_devices(struct health *health)
{
    FOREACH_N (device, health->facts.devices, health->facts.device_count)
        if (device->answers || !device->is_virtual)
            return;
    if (health->facts.device_count > 0)
        add_doubt(&health->results, CAUSE_BLIND, "No RDMA device answers.");
}

/* A history that was refused is made up for once every port has been seen active, or taken out of use. */
static void follow_refusal(struct health *health)
{
    struct history *history = &health->history;

    if (!history->was_refused || !health->facts.is_complete)
        return;
    if (health->facts.device_count == 0) {
        add_doubt(&health->results, CAUSE_BLIND,
                  "The node has no RDMA device, and its history, which would say whether it had one, was lost. "
                  "If it has none on purpose, run 'hca_exporter clear'.");
        return;
    }
    FOREACH_N (place, RECORDS(history), RECORD_COUNT(history)) {
        if ((*place)->facts && !(*place)->facts->is_virtual && !(*place)->facts->answers)
            return;
        FOREACH_N (port, PORTS(*place), PORT_COUNT(*place))
            if (is_unexplained(*place, port))
                return;
    }
    history_set(history, &history->was_refused, false);
}

static int judge_all(struct health *health, bool is_first_poll)
{
    struct history *history = &health->history;
    struct subject node = {health->config,      &health->facts,   history,
                           health->view.host,   &health->moment,  health->moment.now,
                           health->single_poll, .number = NO_PORT};

    int r = facts_gather(&health->facts, &health->view, health->moment.boot_offset);
    if (r < 0 || (r = history_match(history, &health->facts, node.now)) < 0)
        return r;
    doubt_the_view(health);
    follow_grace(history, &node, is_first_poll);
    node.settled = grace_is_over(&history->grace, node.config, node.now);
    settle_presence(&node, history);
    FOREACH_N (place, RECORDS(history), RECORD_COUNT(history))
        if (r == 0 && (*place)->label)
            r = judge_device(health, &node, *place);
    judge_subject(&health->results, &node, &history->checks);
    doubt_silent_devices(health);
    follow_refusal(health);
    return r;
}

/* These hold for the whole node, so they are listed once. */
static void list_checks_not_made(struct health *health)
{
    struct results *results = &health->results;

    results->without_collector = 0;
    for (size_t i = 0; i < check_count; i++) {
        struct finding finding = {STANDING_NOT_MADE, checks[i], .port = NO_PORT};

        if (!(collector_of(*checks[i]->evidence[0]) & health->view.enabled)) {
            results->without_collector |= CHECK_BIT(i);
            finding.reason = "the collector is off";
        }
        if (health->single_poll && checks[i]->needs_watching)
            finding.reason = "one poll cannot show a change";
        if (finding.reason)
            findings_add(&results->findings, finding);
    }
}

/* What has no finding is not thereby healthy, be it a virtual function or silenced. */
static void mark_unread(struct facts *facts)
{
    FOREACH_N (device, facts->devices, facts->device_count) {
        if (!device->answers)
            device->status = worse_status(device->status, STATUS_UNKNOWN);
        FOREACH_N (port, device->ports, device->port_count)
            if (!is_known(port->state))
                port->status = worse_status(port->status, STATUS_UNKNOWN);
    }
}

static void conclude(struct health *health)
{
    struct builder *samples = &health->results.samples;

    mark_unread(&health->facts);
    findings_sort(&health->results.findings);
    health->verdict = verdict_of(&health->results.findings, WHOLE_NODE);
    builder_add(samples, &exporter_families[FAMILY_VERDICT], COUNT(health->verdict.status), NULL);
    if (health->has_config_file)
        builder_add(samples, &exporter_families[FAMILY_CONFIG_LOADED], COUNT(!*health->notes[NOTE_CONFIG]), NULL);
    health->view.verdict = health->samples = builder_seal(samples, "");
}

static void drop_results(struct health *health)
{
    findings_done(&health->results.findings);
    buffer_done(&health->results.rereads);
    free(TAKE(health->samples));
}

void health_evaluate(struct health *health, const struct view *view, const struct moment *moment)
{
    bool is_first_poll = !health->facts.is_complete;

    drop_results(health);
    /* Here, since the last results pointed at these. Until the devices have been listed, every record looks absent. */
    if (!is_first_poll)
        history_sweep_records(&health->history, moment->now, health->config->grace);
    history_sweep_silences(&health->history, moment->now);
    health->results.history = &health->history;
    health->results.elapsed = (usec_t)(moment->now - health->moment.now);
    health->view = *view;
    health->moment = *moment;
    health->moment.boot_id = health->history.boot_id;

    list_checks_not_made(health);
    if (judge_all(health, is_first_poll) < 0)
        health->results.findings.is_incomplete = true;
    conclude(health);
}

void health_done(struct health *health)
{
    drop_results(health);
    builder_done(&health->results.samples);
    facts_done(&health->facts);
    history_done(&health->history);
}
