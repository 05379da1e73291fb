#include "daemon/health/presence.h"

#include "daemon/health/debouncer.h"

USES_FAMILIES(hca_pci_function_without_device, fact_pci_function, fact_pci_bus_listed, hca_service_state);

bool rule_reaches(const struct expectation *rule, const struct device_record *record)
{
    const char *pattern = rule->selector.device;

    if (record->facts && record->facts->is_virtual && !(pattern && pattern_is_literal(pattern)))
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

/* Bonding two functions of one card leaves one RDMA device, on the first. */
static bool has_joined_bond(const struct facts *facts, const struct device_record *record)
{
    if (!record->pci_address)
        return false;

    size_t slot = strcspn(record->pci_address, ".");
    FOREACH_N (device, facts->devices, facts->device_count)
        if (device->pci_address && strncmp(device->pci_address, record->pci_address, slot + 1) == 0 &&
            (strstr(device->name, "_bond_") || (device->port_count > 0 && device->ports[0].bond_members > 1)))
            return true;
    return false;
}

struct fact find_bare_function(const struct facts *facts, const struct device_record *record)
{
    return find_labelled_fact(&facts->evidence, hca_pci_function_without_device, "pci_address", record->pci_address);
}

static bool is_given_away(const struct facts *facts, const struct device_record *record)
{
    const char *driver = fact_label(find_bare_function(facts, record), "driver");

    return driver && (strstr(driver, "vfio") || equal(driver, "pci-stub") || equal(driver, "pciback"));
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
    record->remembered = record->is_expected = false;
    check_records_done(&record->checks);
    FOREACH_N (port, PORTS(record), PORT_COUNT(record))
        check_records_done(&port->checks);
    record->ports.size = 0;
    history_changed(history, SAVE_NOW);
}

static const char *label_absent(const struct subject *node, struct history *history, struct device_record *record)
{
    if (is_filtered_out(node->host, record) || (record->retired && !record->is_expected))
        return NULL;
    if (is_given_away(node->facts, record) || has_joined_bond(node->facts, record)) {
        if (record->remembered || record->checks)
            let_go(history, record);
        return NULL;
    }
    /* A stand-in whose rule is gone, or is now met by a real device. */
    if (!record->remembered && !record->is_expected && record->serial == 0 && PORT_COUNT(record) == 0)
        check_records_done(&record->checks);
    return record->remembered || record->is_expected || record_has_findings(record) ? choose_label(history, record)
                                                                                    : NULL;
}

void settle_presence(const struct subject *node, struct history *history)
{
    mark_expected(node, history);
    FOREACH_N (place, RECORDS(history), RECORD_COUNT(history)) {
        struct device_record *record = *place;

        record->label = record->facts ? record->name : label_absent(node, history, record);
        if (!record->facts)
            continue;
        FOREACH_N (port, record->facts->ports, record->facts->port_count)
            if (port_is_active(port))
                history_set(history, &record->retired, false);
        if (!record->facts->is_virtual && !record->retired && !node->single_poll && node->facts->has_identities &&
            grace_is_over(&record->grace, node->config, node->now))
            history_set(history, &record->remembered, true);
    }
}

static bool is_accounted_for(const struct history *history, const char *address)
{
    FOREACH_N (place, RECORDS(history), RECORD_COUNT(history))
        if (same_text((*place)->pci_address, address))
            return true;
    return false;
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
    if (find_labelled_fact(evidence, fact_pci_function, "pci_address", record->pci_address).sample)
        return FUNCTION_ON_BUS;
    /* Only a boot renumbers buses, and drivers are loaded soon after it. */
    EACH_FACT (bare, evidence, hca_pci_function_without_device)
        if (!node->settled && !fact_label(bare, "driver") &&
            !is_accounted_for(node->history, fact_label(bare, "pci_address")))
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
        if (!(*place)->facts && (*place)->label && may_return(node, *place))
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
