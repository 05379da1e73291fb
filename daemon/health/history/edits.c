#include "daemon/health/history/edits.h"

#include <strings.h>

#include "daemon/config/selector.h"
#include "lib/util/times.h"

/* Seconds; more than any duration that can be typed. */
#define LONGEST_SILENCE 1e9

const char *const edit_names[EDIT_KINDS] = {"clear", "retire", "silence"};

/* An edit on its way through the records. */
struct editing {
    struct history *history;
    const struct edit *edit;
    const struct moment *moment;
    const char *device; /* NULL for all */
    int port;
    struct buffer *report;
};

json_object *edit_to_json(const struct edit *edit)
{
    json_object *arguments = json_object_new_object();
    struct json_writer writer = {0};

    json_add_text(&writer, arguments, "target", edit->target);
    json_add_text(&writer, arguments, "check", edit->check);
    json_add_text(&writer, arguments, "reason", edit->reason);
    json_add_number(&writer, arguments, "seconds", to_seconds(edit->duration));
    if (writer.failed)
        json_object_put(TAKE(arguments));
    return arguments;
}

struct edit edit_from_json(enum edit_kind kind, json_object *arguments)
{
    double seconds = json_number(arguments, "seconds");

    return (struct edit){kind, json_text(arguments, "target"), json_text(arguments, "check"),
                         json_text(arguments, "reason"),
                         seconds > 0 ? (usec_t)(MIN(seconds, LONGEST_SILENCE) * SECOND) : 0};
}

int split_target(char *target)
{
    return pattern_matches("????:????:????:????", target) ? NO_PORT : split_port(target);
}

bool record_is_named(const struct history *history, const struct device_record *record, const char *pattern)
{
    if (strcasecmp(pattern, record->name) != 0)
        return pattern_matches_device(pattern, record->name, record->pci_address) ||
               same_text(pattern, record->node_guid);
    /* Devices that are there come first. */
    FOREACH_N (place, RECORDS(history), RECORD_COUNT(history))
        if (equal((*place)->name, record->name))
            return *place == record;
    return false;
}

bool history_knows(const struct history *history, const char *device, int port)
{
    /* Unused ports and those of virtual functions have no record, but are no mistake. */
    FOREACH_N (place, RECORDS(history), RECORD_COUNT(history))
        if (record_is_named(history, *place, device) &&
            (port == NO_PORT || record_find_port(*place, port) || facts_port((*place)->facts, port)))
            return true;
    return false;
}

static void begin_line(const struct editing *e, const struct device_record *record, int port)
{
    buffer_add_text(e->report, record ? record->name : "The node");
    if (port != NO_PORT)
        buffer_printf(e->report, ":%d", port);
}

static void clear_memory(struct check_memory *memory, const struct check *check, struct names *forgotten)
{
    struct streak *streak = &memory->streak;

    if (check->forget && memory->state)
        check->forget(memory->state, forgotten);
    if (streak->latched) {
        CLEANUP(buffer_done) struct buffer phrase = {0};

        buffer_printf(&phrase, "the latch on %s", check->name);
        (void)names_add(forgotten, buffer_text(&phrase));
    }
    streak->latched = false;
    streak->provisional = streak->severity != STATUS_HEALTHY || streak->pending != STATUS_HEALTHY;
}

static void clear_subject(const struct editing *e, const struct device_record *record, int port,
                          struct check_record *records)
{
    CLEANUP(names_done) struct names forgotten = {0};

    for (size_t i = 0; records && i < check_count; i++) {
        clear_memory(&records[i].real, checks[i], &forgotten);
        check_record_end_silence(&records[i]);
        if (e->edit->is_unwatched && checks[i]->forget)
            records[i].excused_until = MAX(records[i].excused_until, e->moment->now);
    }
    if (forgotten.count == 0)
        return;
    begin_line(e, record, port);
    FOREACH_N (phrase, forgotten.items, forgotten.count)
        buffer_printf(e->report, "%s%s", phrase == forgotten.items ? ": forgot " : ", ", *phrase);
    buffer_add_text(e->report, ".\n");
}

static void clear_device(const struct editing *e, struct device_record *record)
{
    if (e->port == NO_PORT)
        clear_subject(e, record, NO_PORT, record->checks);
    FOREACH_N (port, PORTS(record), PORT_COUNT(record))
        if (e->port == NO_PORT || e->port == port->number)
            clear_subject(e, record, port->number, port->checks);
}

static void for_each_named(const struct editing *e, void (*act)(const struct editing *, struct device_record *))
{
    FOREACH_N (place, RECORDS(e->history), RECORD_COUNT(e->history))
        if (!e->device || record_is_named(e->history, *place, e->device))
            act(e, *place);
}

static int clear(const struct editing *e)
{
    buffer_printf(e->report, "Cleared the history of %s.\n", e->device ? e->edit->target : "every device");
    size_t before = e->report->size;

    for_each_named(e, clear_device);
    if (!e->device) {
        clear_subject(e, NULL, NO_PORT, e->history->checks);
        e->history->was_refused = false;
    }
    if (e->report->size == before)
        buffer_add_text(e->report, "It had no flaps or errors to forget.\n");
    return 0;
}

static void retire_device(const struct editing *e, struct device_record *record)
{
    if (e->port == NO_PORT) {
        record->retired = true;
        record->remembered = false;
        check_records_done(&record->checks);
    }
    FOREACH_N (port, PORTS(record), PORT_COUNT(record))
        if (e->port == NO_PORT || e->port == port->number) {
            check_records_done(&port->checks);
            *port = (struct port_record){.number = port->number, .retired = true};
        }
    begin_line(e, record, e->port);
    buffer_add_text(e->report, " is out of use until it is seen active again.\n");
}

/* The next poll would put it back in use, with its flaps and errors forgotten. */
static int refuse_active(const struct editing *e, const struct device_record *record)
{
    FOREACH_N (port, record->facts->ports, record->facts->port_count)
        if ((e->port == NO_PORT || e->port == port->number) && port_is_active(port)) {
            begin_line(e, record, port->number);
            buffer_add_text(e->report, " is active. Take its link down and retire it then; "
                                       "'hca_exporter silence' covers the time between.\n");
            return -EBUSY;
        }
    return 0;
}

static int retire(const struct editing *e)
{
    if (!e->device) {
        buffer_add_text(e->report, "Name the port or adapter to retire.\n");
        return -EINVAL;
    }
    FOREACH_N (place, RECORDS(e->history), RECORD_COUNT(e->history))
        if ((*place)->facts && record_is_named(e->history, *place, e->device) && refuse_active(e, *place) < 0)
            return -EBUSY;
    for_each_named(e, retire_device);
    return 0;
}

static bool fill(char *field, size_t size, const char *text)
{
    CLEANUP(buffer_done) struct buffer clean = {0};

    text_add_clean(&clean, text ? text : "");
    text_copy(field, size, buffer_text(&clean));
    return clean.size < size && !clean.failed;
}

/* Silences are matched by name or address. */
static const char *silence_pattern(const struct editing *e)
{
    FOREACH_N (place, RECORDS(e->history), RECORD_COUNT(e->history))
        if (same_text(e->device, (*place)->node_guid))
            return (*place)->pci_address ? (*place)->pci_address : (*place)->name;
    return e->device;
}

static int make_silence(const struct editing *e, struct stored_silence *ret)
{
    const struct edit *edit = e->edit;
    int check = edit->check ? check_index(edit->check) : 0;

    *ret = (struct stored_silence){.port = MAX(e->port, 0), .until = e->moment->now + (instant)edit->duration};
    if (check < 0) {
        buffer_printf(e->report, "No check is called '%s'; expected one of %s.\n", edit->check, check_names());
        return -EINVAL;
    }
    if (!fill(ret->device, sizeof(ret->device), silence_pattern(e)) ||
        !fill(ret->check, sizeof(ret->check), edit->check ? checks[check]->name : NULL) ||
        !fill(ret->reason, sizeof(ret->reason), edit->reason)) {
        buffer_printf(e->report, "A device and a reason may each have %zu bytes.\n", sizeof(ret->reason) - 1);
        return -EINVAL;
    }
    return 0;
}

/* A new silence replaces its like. Ending one also ends those within it. */
static bool is_replaced(const struct stored_silence *old, const struct stored_silence *newer, bool is_ending)
{
    return (strcasecmp(old->device, newer->device) == 0 || (is_ending && !*newer->device)) &&
           (old->port == newer->port || (is_ending && newer->port == 0)) &&
           (equal(old->check, newer->check) || (is_ending && !*newer->check));
}

static int silence(const struct editing *e)
{
    struct history *history = e->history;
    const char *where = e->device ? e->edit->target : "the node";
    bool is_ending = e->edit->duration == 0;
    struct stored_silence newer;
    size_t kept = 0, count = SILENCE_COUNT(history);

    if (make_silence(e, &newer) < 0)
        return -EINVAL;
    if (!buffer_reserve(&history->silences, sizeof(newer)))
        return -ENOMEM;
    FOREACH_N (old, SILENCES(history), count)
        if (!is_replaced(old, &newer, is_ending))
            SILENCES(history)[kept++] = *old;
    history->silences.size = kept * sizeof(newer);
    if (is_ending) {
        buffer_printf(e->report, "Ended %zu silence%s on %s.\n", count - kept, plural((double)(count - kept)), where);
        return 0;
    }
    if (kept == MAX_SILENCES) {
        buffer_printf(e->report, "There are %d silences already; end some with --for=0.\n", MAX_SILENCES);
        return -E2BIG;
    }
    buffer_add(&history->silences, &newer, sizeof(newer));
    buffer_printf(e->report, "Silenced %s on %s until %s.\n", *newer.check ? newer.check : "every check", where,
                  DATE_TEXT(wall_clock_at(e->moment, newer.until)));
    return 0;
}

int history_edit(struct history *history, const struct edit *edit, const struct moment *moment, struct buffer *report)
{
    static int (*const actions[EDIT_KINDS])(const struct editing *) = {clear, retire, silence};
    AUTO_FREE char *device = edit->target ? strdup(edit->target) : NULL;

    if (edit->target && !device)
        return -ENOMEM;

    const struct editing e = {history, edit, moment, device, device ? split_target(device) : NO_PORT, report};
    bool ends_silence = edit->kind == EDIT_SILENCE && edit->duration == 0;
    if (device && !ends_silence && !history_knows(history, device, e.port)) {
        buffer_printf(report, UNKNOWN_TARGET "\n", edit->target);
        return -ENOENT;
    }

    int r = actions[edit->kind](&e);
    if (r == 0)
        history_changed(history, SAVE_NOW);
    return r;
}
