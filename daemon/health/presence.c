#include "daemon/health/presence.h"

struct subject subject_for(const struct subject *node, struct device_record *record)
{
    struct subject subject = *node;

    subject.name = record->name;
    subject.record = record;
    subject.device = record->facts;
    subject.streaks = record->streaks;
    if (record->facts)
        subject.settled = node->health->now - record->loaded_at >= (instant)node->config->grace;
    return subject;
}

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

        if (!record->facts && !record->remembered) {
            if (equal(record->name, rule->selector.device))
                stand_in = record;
        } else if (rule_reaches(rule, record)) {
            return record;
        }
    }
    return stand_in;
}

static void mark_expected(const struct subject *node)
{
    struct history *history = &node->health->history;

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

static bool is_given_away(const struct facts *facts, const struct device_record *record)
{
    const struct bare_function *function = find_bare_function(facts, record);

    return function && function->driver &&
           (strstr(function->driver, "vfio") || equal(function->driver, "pci-stub") ||
            equal(function->driver, "pciback"));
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

/* Returns whether it may be back in a moment. */
static bool judge_absence(const struct subject *node, struct device_record *record, bool is_last)
{
    struct health *health = node->health;
    const struct facts *facts = node->facts;
    struct subject subject = subject_for(node, record);
    bool may_return = !health->single_poll && (is_last || find_bare_function(facts, record));

    if (is_filtered_out(health->view.host, record))
        return false;
    if (record->remembered && (is_given_away(facts, record) || has_joined_bond(facts, record))) {
        record->remembered = record->is_expected = false;
        health->history.changed = true;
        return false;
    }
    if (!(subject.name = record->label = choose_label(&health->history, record)))
        return false;

    /* Who holds its function now is known only from a list that was made after it went. */
    record->absence_confirmed |=
        !record->pci_address || !facts->bare_functions_stamp || facts->bare_functions_stamp != record->absent_stamp;
    subject.settled &= !may_return && record->absence_confirmed;
    check_absent_device(&subject);
    return may_return;
}

bool check_presence(const struct subject *node)
{
    struct history *history = &node->health->history;
    bool any_present = false, reloading = false;

    /* Without identities, a renamed device could not be told from a lost one. */
    if (!node->facts->has_identities)
        return false;
    mark_expected(node);
    FOREACH_N (place, RECORDS(history), RECORD_COUNT(history)) {
        struct device_record *record = *place;
        struct subject subject = subject_for(node, record);

        record->label = record->facts ? record->name : NULL;
        if (record->facts && !record->facts->is_virtual) {
            any_present = true;
            if (subject.settled && !record->remembered && !node->health->single_poll)
                history->changed = record->remembered = true;
            pass(&subject, CHECK_DEVICE_PRESENT);
        } else if (!record->facts && (record->remembered || record->is_expected)) {
            reloading |= judge_absence(node, record, !any_present);
        }
    }
    return reloading || (!any_present && !node->health->single_poll);
}
