#include "daemon/health/history/match.h"

#define NO_GUID "0000:0000:0000:0000"

USES_FAMILIES(fact_device_serial);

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

static void attach(struct history *history, struct device_record *record, struct device_facts *device, instant now)
{
    double serial = find_fact(&device->evidence, fact_device_serial).value;
    bool has_serials = serial > 0 && record->serial > 0;
    bool is_renamed = has_serials && serial == record->serial && !equal(record->name, device->name);

    record->has_appeared = record->instance != device->instance && !is_renamed;
    if (record->has_appeared && record->instance)
        record->gone_at = now;
    record->has_returned = record->has_appeared && record->gone_at != 0;

    /* Its driver was loaded again while no daemon ran. In another boot, that is no news. */
    bool is_remade = has_serials && serial != record->serial;

    if (is_remade && !record->is_new && !record->has_returned)
        record->gone_at = now;
    if (record->has_returned || is_remade)
        record_start_afresh(record);

    if (record->node_guid && device->node_guid && !equal(record->node_guid, device->node_guid))
        FOREACH_N (port, PORTS(record), PORT_COUNT(record))
            port->fastest_rate = 0;

    bool changed = record_identify(record, device->name, device->pci_address, device->node_guid);
    if (serial > 0 && serial != record->serial) {
        record->serial = serial;
        changed = true;
    }
    if ((changed || record->has_returned) && record->remembered)
        history_changed(history, SAVE_NOW);
    record->last_seen_at = now;
    record->facts = device;
    record->instance = device->instance;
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

int history_match(struct history *history, struct facts *facts, instant now)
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
        attach(history, record, &facts->devices[i], now);
        records[count++] = record;
    }
    FOREACH_N (place, old, old_count) {
        if (!*place)
            continue;
        if ((*place)->instance)
            (*place)->gone_at = now;
        (*place)->instance = NULL;
        records[count++] = *place;
    }
    buffer_done(&history->records);
    history->records = (struct buffer){(char *)records, count * sizeof(*records), room * sizeof(*records)};
    return r;
}
