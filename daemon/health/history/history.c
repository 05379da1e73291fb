#include "daemon/health/history/history.h"

#define NO_GUID "0000:0000:0000:0000"

static void record_free(struct device_record *record)
{
    if (!record)
        return;
    free(record->name);
    free(record->pci_address);
    free(record->node_guid);
    buffer_done(&record->ports);
    free(record);
}

void history_done(struct history *history)
{
    FOREACH_N (place, RECORDS(history), RECORD_COUNT(history))
        record_free(*place);
    buffer_done(&history->records);
    *history = (struct history){0};
}

/* Keeps the old text where the new is unknown. Returns whether it changed. */
static bool update_text(char **text, const char *newer)
{
    char *copy = newer && !(*text && equal(*text, newer)) ? strdup(newer) : NULL;

    if (copy) {
        free(*text);
        *text = copy;
    }
    return copy;
}

static bool update_identity(struct device_record *record, const char *name, const char *pci_address,
                            const char *node_guid)
{
    bool changed = update_text(&record->name, name);

    changed |= update_text(&record->pci_address, pci_address);
    changed |= update_text(&record->node_guid, node_guid);
    return changed;
}

static struct device_record *record_new(const char *name, const char *pci_address, const char *node_guid)
{
    struct device_record *record = calloc(1, sizeof(*record));

    if (!record)
        return NULL;
    record->pcie_error_at = record->loaded_at = LONG_AGO;
    update_identity(record, name, pci_address, node_guid);
    if (!record->name)
        record_free(TAKE(record));
    return record;
}

struct device_record *history_add(struct history *history, const char *name, const char *pci_address,
                                  const char *node_guid)
{
    struct device_record *record = record_new(name, pci_address, node_guid);

    if (record && !buffer_add(&history->records, &record, sizeof(record)))
        record_free(TAKE(record));
    return record;
}

struct port_record *record_port(struct device_record *record, int number)
{
    FOREACH_N (port, PORTS(record), PORT_COUNT(record))
        if (port->number == number)
            return port;

    size_t count = PORT_COUNT(record);
    if (!buffer_add(&record->ports, &(struct port_record){.number = number}, sizeof(struct port_record)))
        return NULL;
    return &PORTS(record)[count];
}

/* What a device has in common with a record. */
enum { INSTANCE = 1, NAME = 2, ADDRESS = 4, GUID = 8, NO_RIVAL_ADDRESS = 16 };

static bool is_alike(const struct device_record *record, const struct device_facts *device, unsigned wanted)
{
    return (!(wanted & INSTANCE) || record->instance == device->instance) &&
           (!(wanted & NAME) || equal(record->name, device->name)) &&
           (!(wanted & ADDRESS) || same_text(record->pci_address, device->pci_address)) &&
           (!(wanted & GUID) ||
            (same_text(record->node_guid, device->node_guid) && !equal(record->node_guid, NO_GUID))) &&
           (!(wanted & NO_RIVAL_ADDRESS) || !record->pci_address || !device->pci_address) &&
           /* A sub-function has its parent's address, and must not stand in for it. */
           (wanted & (INSTANCE | GUID) || !device->is_virtual || !record->remembered);
}

/* Moves records from `old` to their devices' places. Each search starts after the last hit, as order is kept. */
static void match_by(unsigned wanted, const struct facts *facts, struct device_record **old, size_t old_count,
                     struct device_record **matched)
{
    for (size_t i = 0, next = 0; i < facts->device_count; i++)
        for (size_t tried = 0; !matched[i] && tried < old_count; tried++, next = (next + 1) % old_count)
            if (old[next] && is_alike(old[next], &facts->devices[i], wanted))
                matched[i] = TAKE(old[next]);
}

/* A new device's counters start anywhere, and what its predecessor did while being unloaded is no flap. */
static void start_afresh(struct device_record *record, instant loaded_at)
{
    record->loaded_at = loaded_at;
    /* A fatal error is kept in view: recovering from one is a reason for the device to be new. */
    record->pcie_errors[PCIE_NONFATAL] = (struct trail){0};
    FOREACH_N (port, PORTS(record), PORT_COUNT(record)) {
        port->flap_count = port->confirmed_flaps;
        port->link = LINK_UNSEEN;
        port->drops = port->physical_drops.trail = (struct trail){0};
        port->pauses = (struct pause_trend){0};
        FOREACH (trend, port->errors) {
            trend->trail = (struct trail){0};
            trend->unproven = 0;
        }
    }
}

static void attach(struct history *history, struct device_record *record, struct device_facts *device,
                   instant loaded_at)
{
    /* The node's counts were short for want of this device, and its ports need their own time to come up. */
    if (!record->instance && !device->is_virtual)
        FOREACH (streak, history->streaks)
            if (streak->round != 0 && !streak->raised)
                *streak = (struct streak){0};
    if (record->instance != device->instance) {
        start_afresh(record, loaded_at);
        if (!device->is_virtual)
            history->loaded_at = MAX(history->loaded_at, loaded_at);
    }
    if (update_identity(record, device->name, device->pci_address, device->node_guid))
        history->changed |= record->remembered;
    record->facts = device;
    record->instance = device->instance;
    record->absence_confirmed = false;
}

/* Whether the adapters and the records that are still unmatched have the same addresses, as after a swap of cards. */
static bool slots_are_as_before(const struct facts *facts, struct device_record *const *old, size_t old_count,
                                struct device_record *const *matched)
{
    size_t adapters = 0, records = 0;

    for (size_t i = 0; i < facts->device_count; i++) {
        bool has_record = false;

        if (matched[i] || facts->devices[i].is_virtual)
            continue;
        FOREACH_N (record, old, old_count)
            has_record |= *record && is_alike(*record, &facts->devices[i], ADDRESS);
        if (!has_record)
            return false;
        adapters++;
    }
    FOREACH_N (record, old, old_count)
        records += *record && (*record)->remembered;
    return adapters == records;
}

static void match_all(const struct facts *facts, struct device_record **old, size_t old_count,
                      struct device_record **matched)
{
    static const unsigned sure[] = {INSTANCE | NAME, ADDRESS | GUID | NAME, ADDRESS | GUID};
    static const unsigned by_card[] = {GUID | NAME, GUID};
    static const unsigned by_slot[] = {ADDRESS | NAME, ADDRESS, NAME | NO_RIVAL_ADDRESS};

    FOREACH (sign, sure)
        match_by(*sign, facts, old, old_count, matched);
    /* Cables stay with their slots, but adding or losing a card renumbers buses. */
    if (!slots_are_as_before(facts, old, old_count, matched))
        FOREACH (sign, by_card)
            match_by(*sign, facts, old, old_count, matched);
    FOREACH (sign, by_slot)
        match_by(*sign, facts, old, old_count, matched);
}

int history_match(struct history *history, struct facts *facts, instant loaded_at)
{
    struct device_record **old = RECORDS(history);
    size_t old_count = RECORD_COUNT(history), count = 0;
    size_t room = facts->device_count + old_count + 1;
    struct device_record **records = calloc(room, sizeof(*records));
    int r = 0;

    FOREACH_N (place, RECORDS(history), RECORD_COUNT(history))
        (*place)->facts = NULL;
    if (!records)
        return -ENOMEM;
    match_all(facts, old, old_count, records);

    for (size_t i = 0; i < facts->device_count; i++) {
        struct device_record *record = records[i] ? records[i] : record_new(facts->devices[i].name, NULL, NULL);

        if (!record) {
            r = -ENOMEM;
            continue;
        }
        attach(history, record, &facts->devices[i], loaded_at);
        records[count++] = record;
    }
    FOREACH_N (place, old, old_count) {
        if (!*place)
            continue;
        if ((*place)->instance)
            (*place)->absent_stamp = facts->bare_functions_stamp;
        (*place)->instance = NULL;
        records[count++] = *place;
    }
    buffer_done(&history->records);
    history->records = (struct buffer){(char *)records, count * sizeof(*records), room * sizeof(*records)};
    return r;
}

void history_sweep(struct history *history)
{
    struct device_record **records = RECORDS(history);
    size_t kept = 0;

    FOREACH_N (place, RECORDS(history), RECORD_COUNT(history))
        if ((*place)->facts || (*place)->remembered || (*place)->is_expected)
            records[kept++] = *place;
        else
            record_free(*place);
    history->records.size = kept * sizeof(*records);
}

/* The counters' last readings stay, so that the very next error counts. */
static void forget_port(struct port_record *port)
{
    port->was_active = port->active_in_grace = false;
    port->flap_count = port->confirmed_flaps = port->slow_probes = 0;
    port->pauses = (struct pause_trend){0};
    port->peer[0] = '\0';
    FOREACH (trend, port->errors)
        *trend = (struct error_trend){.trail = trend->trail, .disturbed = trend->disturbed};
}

/* A lost adapter's name may have passed to another, whose record comes first. It then goes by its address or GUID. */
static bool is_meant(const struct device_record *record, const char *pattern, bool *name_is_taken)
{
    if (pattern_is_literal(pattern) && pattern_matches(pattern, record->name)) {
        bool is_first = !*name_is_taken;

        *name_is_taken = true;
        return is_first;
    }
    return pattern_matches_device(pattern, record->name, record->pci_address) || same_text(pattern, record->node_guid);
}

int history_forget(struct history *history, const char *target)
{
    AUTO_FREE char *device = target ? strdup(target) : NULL;
    bool found = !target, name_is_taken = false;

    if (target && !device)
        return -ENOMEM;

    /* A GUID's last group would pass for a port. */
    int number = device && !pattern_matches("????:????:????:????", device) ? split_port(device) : NO_PORT;
    FOREACH_N (place, RECORDS(history), RECORD_COUNT(history)) {
        struct device_record *record = *place;

        if (device && !is_meant(record, device, &name_is_taken))
            continue;
        FOREACH_N (port, PORTS(record), PORT_COUNT(record))
            if (number == NO_PORT || number == port->number) {
                forget_port(port);
                found = true;
            }
        /* Unused ports and those of virtual functions have no history, but are no mistake. */
        found |= record->facts && facts_port(record->facts, number);
        if (number == NO_PORT) {
            record->remembered = record->has_answered = false;
            record->pcie_error_at = LONG_AGO;
            found = true;
        }
    }
    history->changed |= found;
    return found ? 0 : -ENOENT;
}
