#include "daemon/health/presence.h"

#include "daemon/health/debouncer.h"
#include "daemon/health/functions.h"

USES_FAMILIES(hca_pci_function_without_device, fact_pci_function, fact_pci_bus_listed, hca_service_state,
              fact_driver_has_uverbs, fact_uverbs_node, hca_device_role_info);

static enum role role_of(const struct device_record *record)
{
    return record->is_management ? ROLE_MANAGEMENT : record->is_frontend ? ROLE_FRONTEND : ROLE_FABRIC;
}

bool rule_reaches(const struct expectation *rule, const struct device_record *record)
{
    const char *pattern = rule->selector.device;
    bool names_it = pattern && pattern_is_literal(pattern);

    if (record->facts && record->facts->is_virtual && !names_it)
        return false;
    if (record->is_management && !names_it && rule->role == ROLES && !rule->board_id)
        return false;
    if ((rule->role != ROLES && rule->role != role_of(record)) ||
        (rule->board_id && record->facts && !pattern_matches(rule->board_id, record->facts->board_id)))
        return false;
    return !pattern || pattern_matches_device(pattern, record->name, record->pci_address);
}

/* The record that answers for a rule's device: a real one, or else the stand-in from an earlier round. */
static struct device_record *find_for_rule(const struct history *history, const struct expectation *rule)
{
    struct device_record *stand_in = NULL;

    FOREACH_N (place, RECORDS(history), RECORD_COUNT(history)) {
        struct device_record *record = *place;

        if (!record->facts && !record->remembered && !record->retired) {
            if (equal(record->name, rule->selector.device))
                stand_in = record;
        } else if (rule_reaches(rule, record)) {
            return record;
        }
    }
    return stand_in;
}

static void mark_expected(const struct subject *node, struct history *history)
{
    FOREACH_N (place, RECORDS(history), RECORD_COUNT(history))
        (*place)->is_expected = false;
    FOREACH_N (rule, node->config->ports.items, node->config->ports.count) {
        if (rule->use != USE_ACTIVE || !rule->selector.device)
            continue;

        struct device_record *record = find_for_rule(history, rule);
        if (record || (record = history_add(history, rule->selector.device, NULL, NULL)))
            record->is_expected = true;
    }
}

/* A bond or a switch with several planes leaves one RDMA device for the functions of a card, on the first. */
static bool has_merged(const struct facts *facts, const struct device_record *record)
{
    if (function_is(find_pci_function(facts, record->pci_address), FUNCTION_IN_BOND))
        return true;
    FOREACH_N (device, facts->devices, facts->device_count)
        if (record->pci_address && device->pci_address && pci_same_card(device->pci_address, record->pci_address) &&
            (device->planes > 1 || (device->port_count > 0 && device->ports[0].bond_members > 1)))
            return true;
    return false;
}

struct fact find_bare_function(const struct facts *facts, const struct device_record *record)
{
    return find_labelled_fact(&facts->evidence, hca_pci_function_without_device, "pci_address", record->pci_address);
}

static bool is_in_sight(const struct facts *facts, const char *name)
{
    FOREACH_N (device, facts->devices, facts->device_count)
        if (equal(device->name, name))
            return true;
    return false;
}

/* A device that is not on PCI, or that only a rule speaks of, is known by what it leaves in sight. */
static bool names_lent_device(const struct facts *facts, const char *pattern)
{
    EACH_FACT (uverbs, &facts->evidence, fact_uverbs_node)
        if (pattern_matches(pattern, fact_label(uverbs, "ibdev")) && !is_in_sight(facts, fact_label(uverbs, "ibdev")))
            return true;
    EACH_FACT (function, &facts->evidence, fact_pci_function)
        if (function_is(function, FUNCTION_IN_POD) &&
            pattern_matches_device(pattern, NULL, fact_label(function, "pci_address")))
            return true;
    return false;
}

static void follow_lending(const struct facts *facts, struct history *history, struct device_record *record)
{
    if (record->pci_address && functions_are_listed(facts))
        history_set(history, &record->is_lent,
                    function_is(find_pci_function(facts, record->pci_address), FUNCTION_IN_POD));
    else if (!record->pci_address && find_fact(&facts->evidence, fact_driver_has_uverbs).sample)
        history_set(history, &record->is_lent, names_lent_device(facts, record->name));
}

/* What it did as it left was part of leaving. Findings that had been raised stand. */
static void excuse_leaving(struct history *history, struct device_record *record)
{
    FOREACH_N (check, record->checks, record->checks ? check_count : 0)
        end_pending(&check->real.streak);
    FOREACH_N (port, PORTS(record), PORT_COUNT(record)) {
        history_set(history, &port->is_lent, true);
        FOREACH_N (check, port->checks, port->checks ? check_count : 0)
            end_pending(&check->real.streak);
    }
}

/* The filters know names only. */
static bool is_filtered_out(const struct host *host, const struct device_record *record)
{
    bool is_name = record->remembered || (pattern_is_literal(record->name) && !strchr(record->name, ':'));

    return is_name && !host_wants_device(host, record->name);
}

static bool is_name_taken(const struct history *history, const struct device_record *record, const char *name)
{
    FOREACH_N (place, RECORDS(history), RECORD_COUNT(history)) {
        if (*place == record)
            break;
        if ((*place)->label && equal((*place)->label, name))
            return true;
    }
    return false;
}

/* Drivers number their devices as they find them, so a lost adapter's name may have passed to the next. */
static const char *choose_label(const struct history *history, const struct device_record *record)
{
    const char *const choices[] = {record->name, record->pci_address, record->node_guid};

    FOREACH (choice, choices)
        if (*choice && !is_name_taken(history, record, *choice))
            return *choice;
    return NULL;
}

/* It is out of the host's hands on purpose, and whatever was known of it ends. */
static void let_go(struct history *history, struct device_record *record)
{
    record->remembered = record->is_expected = record->is_dead_function = false;
    check_records_done(&record->checks);
    FOREACH_N (port, PORTS(record), PORT_COUNT(record))
        check_records_done(&port->checks);
    record->ports.size = 0;
    history_changed(history, SAVE_NOW);
}

static bool had_active_port(const struct device_record *record)
{
    FOREACH_N (port, PORTS(record), PORT_COUNT(record))
        if (port->was_active || port->active_in_grace)
            return true;
    return false;
}

/* A boot may unload a driver again, but it takes no working adapter off the bus. Returns whether that may be so. */
static bool follow_early_loss(const struct subject *node, struct history *history, struct device_record *record)
{
    if (record->remembered || record->is_expected || record->is_away || record->gone_at == 0 || !record->checks ||
        !had_active_port(record))
        return false;

    enum whereabouts function = find_function(node, record);

    history_set(history, &record->remembered, function == FUNCTION_GONE);
    return function == FUNCTION_GONE || function == FUNCTION_UNREAD;
}

static const char *label_absent(const struct subject *node, struct history *history, struct device_record *record)
{
    if (is_filtered_out(node->host, record) || (record->retired && !record->is_expected))
        return NULL;
    if (function_is(find_pci_function(node->facts, record->pci_address), FUNCTION_PASSED_THROUGH) ||
        has_merged(node->facts, record)) {
        if (record->remembered || record->checks)
            let_go(history, record);
        return NULL;
    }
    follow_lending(node->facts, history, record);
    record->is_away = record->is_lent || record->is_frontend;
    if (record->is_away)
        excuse_leaving(history, record);

    bool is_wanted = follow_early_loss(node, history, record) || record->remembered || record->is_expected ||
                     record->is_dead_function;
    /* A stand-in whose rule is gone, or is now met by a real device. */
    if (!is_wanted && record->serial == 0 && PORT_COUNT(record) == 0)
        check_records_done(&record->checks);
    return is_wanted || record_has_findings(record) ? choose_label(history, record) : NULL;
}

static struct device_record *find_at_address(const struct history *history, const char *address)
{
    FOREACH_N (place, RECORDS(history), RECORD_COUNT(history))
        if (same_text((*place)->pci_address, address))
            return *place;
    return NULL;
}

/* A dead function that has never had a device gets a record under its address, so that it can be retired. */
static void mark_dead_functions(const struct facts *facts, struct history *history)
{
    if (!facts->is_complete || !facts->has_identities || !functions_are_listed(facts))
        return;
    EACH_FACT (function, &facts->evidence, fact_pci_function) {
        const char *address = fact_label(function, "pci_address");

        if (function_is_dead(facts, function) && !find_at_address(history, address))
            (void)history_add(history, address, address, NULL);
    }
    FOREACH_N (place, RECORDS(history), RECORD_COUNT(history)) {
        struct device_record *record = *place;
        struct fact function = record->facts ? NO_FACT : find_pci_function(facts, record->pci_address);
        /* It is not mended by falling off the bus, nor by the death of the neighbours that it was like. */
        bool stays_dead = record->is_dead_function && !record->facts && record_has_findings(record) &&
                          (!function.sample || function_is(function, FUNCTION_IDLE));

        history_set(history, &record->is_dead_function, stays_dead || function_is_dead(facts, function));
    }
}

static void follow_role(struct history *history, struct device_record *record)
{
    enum role role = record->facts->role;

    if (!find_fact(&record->facts->evidence, hca_device_role_info).sample)
        return;
    history_set(history, &record->is_management, role == ROLE_MANAGEMENT);
    history_set(history, &record->is_frontend, role == ROLE_FRONTEND);
}

static void settle_present(const struct subject *node, struct history *history, struct device_record *record)
{
    FOREACH_N (port, record->facts->ports, record->facts->port_count)
        if (port_is_active(port))
            history_set(history, &record->retired, false);
    if (!record->has_appeared)
        history_set(history, &record->is_lent, false);
    if (!record->facts->is_virtual && !record->retired && !node->single_poll && node->facts->has_identities &&
        grace_is_over(&record->grace, node->config, node->now))
        history_set(history, &record->remembered, true);
}

void settle_presence(const struct subject *node, struct history *history)
{
    FOREACH_N (place, RECORDS(history), RECORD_COUNT(history))
        if ((*place)->facts)
            follow_role(history, *place);
    mark_dead_functions(node->facts, history);
    mark_expected(node, history);
    FOREACH_N (place, RECORDS(history), RECORD_COUNT(history)) {
        struct device_record *record = *place;

        record->is_away = false;
        record->label = record->facts ? record->name : label_absent(node, history, record);
        if (record->facts)
            settle_present(node, history, record);
    }
}

static bool has_had_device(const struct device_record *record)
{
    return record && (record->facts || record->remembered || !record->is_dead_function);
}

enum whereabouts find_function(const struct subject *node, const struct device_record *record)
{
    const struct evidence *evidence = &node->facts->evidence;
    struct fact listed = find_fact(evidence, fact_pci_bus_listed);

    if (find_bare_function(node->facts, record).sample)
        return FUNCTION_ON_BUS;
    if (!record->pci_address || !listed.sample)
        return FUNCTION_UNKNOWN;
    if (record->gone_at != 0 && listed.read_at <= record->last_seen_at)
        return FUNCTION_UNREAD;
    if (find_pci_function(node->facts, record->pci_address).sample)
        return FUNCTION_ON_BUS;
    /* Only a boot renumbers buses, and drivers are loaded soon after it. */
    EACH_FACT (bare, evidence, hca_pci_function_without_device)
        if (!node->settled && !fact_label(bare, "driver") &&
            !has_had_device(find_at_address(node->history, fact_label(bare, "pci_address"))))
            return FUNCTION_ON_BUS;
    return FUNCTION_GONE;
}

static bool has_adapter(const struct facts *facts)
{
    FOREACH_N (device, facts->devices, facts->device_count)
        if (!device->is_virtual)
            return true;
    return false;
}

bool may_return(const struct subject *node, const struct device_record *record)
{
    enum whereabouts function = find_function(node, record);

    return function == FUNCTION_UNKNOWN ? !has_adapter(node->facts) : function != FUNCTION_GONE;
}

bool devices_may_return(const struct subject *node)
{
    FOREACH_N (place, RECORDS(node->history), RECORD_COUNT(node->history))
        if (!(*place)->facts && (*place)->label && !(*place)->is_away && may_return(node, *place))
            return true;
    return !has_adapter(node->facts);
}

struct fact find_service(const struct facts *facts, const char *unit)
{
    return find_labelled_fact(&facts->evidence, hca_service_state, "unit", unit);
}

bool is_openibd_at_work(const struct facts *facts)
{
    const char *state = fact_label(find_service(facts, "openibd.service"), "state");

    return same_text(state, "activating") || same_text(state, "deactivating");
}
