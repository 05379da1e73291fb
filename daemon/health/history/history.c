#include "daemon/health/history/history.h"

void streak_done(struct streak *streak)
{
    free(streak->message);
    free(streak->pending_message);
    *streak = (struct streak){0};
}

static void memory_done(struct check_memory *memory)
{
    streak_done(&memory->streak);
    free(TAKE(memory->state));
}

void check_record_end_silence(struct check_record *record)
{
    if (record->silenced)
        memory_done(record->silenced);
    free(TAKE(record->silenced));
}

bool check_records_done(struct check_record **records)
{
    if (!*records)
        return false;
    FOREACH_N (record, *records, check_count) {
        memory_done(&record->real);
        check_record_end_silence(record);
    }
    free(TAKE(*records));
    return true;
}

struct check_record *check_record(struct check_record **records, size_t check)
{
    size_t size = checks[check]->state_size;

    if (!*records && !(*records = calloc(check_count, sizeof(**records))))
        return NULL;

    struct check_record *record = &(*records)[check];
    if (size > 0 && !record->real.state && !(record->real.state = calloc(1, size)))
        return NULL;
    return record;
}

void record_free(struct device_record *record)
{
    if (!record)
        return;
    free(record->name);
    free(record->pci_address);
    free(record->node_guid);
    check_records_done(&record->checks);
    FOREACH_N (port, PORTS(record), PORT_COUNT(record))
        check_records_done(&port->checks);
    buffer_done(&record->ports);
    free(record);
}

void history_done(struct history *history)
{
    FOREACH_N (place, RECORDS(history), RECORD_COUNT(history))
        record_free(*place);
    check_records_done(&history->checks);
    buffer_done(&history->records);
    buffer_done(&history->silences);
    *history = (struct history){0};
}

static bool update_text(char **text, const char *newer)
{
    char *copy = newer && !same_text(*text, newer) ? strdup(newer) : NULL;

    if (copy) {
        free(*text);
        *text = copy;
    }
    return copy;
}

bool record_identify(struct device_record *record, const char *name, const char *pci_address, const char *node_guid)
{
    bool changed = update_text(&record->name, name);

    changed |= update_text(&record->pci_address, pci_address);
    changed |= update_text(&record->node_guid, node_guid);
    return changed;
}

struct device_record *record_new(const char *name, const char *pci_address, const char *node_guid)
{
    struct device_record *record = calloc(1, sizeof(*record));

    if (!record)
        return NULL;
    record_identify(record, name, pci_address, node_guid);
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

struct port_record *record_find_port(const struct device_record *record, int number)
{
    FOREACH_N (port, PORTS(record), PORT_COUNT(record))
        if (port->number == number)
            return port;
    return NULL;
}

struct port_record *record_port(struct device_record *record, int number)
{
    struct port_record *port = record_find_port(record, number);

    if (port || !buffer_add(&record->ports, &(struct port_record){.number = number}, sizeof(*port)))
        return port;
    return &PORTS(record)[PORT_COUNT(record) - 1];
}

static bool any_finding(const struct check_record *records)
{
    FOREACH_N (record, records, records ? check_count : 0)
        if (record->real.streak.severity != STATUS_HEALTHY)
            return true;
    return false;
}

bool record_has_findings(const struct device_record *record)
{
    FOREACH_N (port, PORTS(record), PORT_COUNT(record))
        if (any_finding(port->checks))
            return true;
    return any_finding(record->checks);
}

void check_records_start_afresh(struct check_record *records)
{
    for (size_t i = 0; records && i < check_count; i++) {
        records[i].real.streak.evidence_seen = 0;
        if (records[i].real.state)
            saved_reset_trails(checks[i]->saved, records[i].real.state);
        if (records[i].silenced)
            saved_reset_trails(checks[i]->saved, records[i].silenced->state);
    }
}

void record_start_afresh(struct device_record *record)
{
    record->is_new = true;
    check_records_start_afresh(record->checks);
    FOREACH_N (port, PORTS(record), PORT_COUNT(record)) {
        port->seen_up = false;
        port->drops = (struct trail){0};
        check_records_start_afresh(port->checks);
    }
}

static bool is_worth_keeping(const struct device_record *record, instant now, usec_t grace)
{
    /* One that keeps vanishing never gets to be remembered. */
    if (record->checks && is_within(record->gone_at, now, grace))
        return true;
    return record->facts || record->is_away || record->is_dead_function || record->remembered || record->is_expected ||
           record->retired || record_has_findings(record);
}

void history_sweep_records(struct history *history, instant now, usec_t grace)
{
    struct device_record **records = RECORDS(history);
    size_t kept = 0;

    FOREACH_N (place, RECORDS(history), RECORD_COUNT(history))
        if (is_worth_keeping(*place, now, grace))
            records[kept++] = *place;
        else
            record_free(*place);
    history->records.size = kept * sizeof(*records);
}

void history_sweep_silences(struct history *history, instant now)
{
    size_t kept = 0;

    FOREACH_N (silence, SILENCES(history), SILENCE_COUNT(history))
        if (silence->until > now)
            SILENCES(history)[kept++] = *silence;
    history->silences.size = kept * sizeof(struct stored_silence);
}
