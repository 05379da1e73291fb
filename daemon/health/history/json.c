#include "daemon/health/history/json.h"

#include "daemon/health/history/migration.h"
#include "lib/util/real.h"

/* Seconds. No time in a sound file comes near it, and sums of a few still fit an instant. */
#define LONGEST_TIME 1e11
#define LONGEST_MESSAGE 16384

static const struct saved saved_grace[] = {SAVE_TIME(struct grace, began), SAVE_TIME(struct grace, renewed), {0}};

static const struct saved saved_node[] = {
    SAVE_MEMBERS(struct history, grace, struct grace, saved_grace),
    SAVE_FLAG(struct history, was_refused),
    {0},
};

static const struct saved saved_device[] = {
    SAVE_FLAG(struct device_record, remembered),
    SAVE_FLAG(struct device_record, retired),
    SAVE_FLAG(struct device_record, is_new),
    SAVE_FLAG(struct device_record, is_frontend),
    SAVE_FLAG(struct device_record, is_management),
    SAVE_FLAG(struct device_record, is_lent),
    SAVE_FLAG(struct device_record, is_dead_function),
    SAVE_NUMBER(struct device_record, serial),
    SAVE_MEMBERS(struct device_record, grace, struct grace, saved_grace),
    {0},
};

static const struct saved saved_port[] = {
    SAVE_FLAG(struct port_record, was_active),     SAVE_FLAG(struct port_record, active_in_grace),
    SAVE_FLAG(struct port_record, retired),        SAVE_TEXT(struct port_record, peer),
    SAVE_TRAIL(struct port_record, drops),         SAVE_TIME(struct port_record, unsteady_at),
    SAVE_FLAG(struct port_record, was_down),       SAVE_FLAG(struct port_record, is_lent),
    SAVE_NUMBER(struct port_record, fastest_rate), SAVE_TEXT(struct port_record, peer_guid),
    SAVE_TEXT(struct port_record, cable_serial),   {0},
};

static const struct saved saved_check[] = {SAVE_END(struct check_record, excused_until), {0}};

static const struct saved saved_streak[] = {
    SAVE_NUMBER(struct streak, evidence_seen),
    SAVE_TIME(struct streak, since),
    SAVE_FLAG(struct streak, latched),
    SAVE_FLAG(struct streak, provisional),
    {0},
};

static const struct saved saved_silence[] = {
    SAVE_TEXT(struct stored_silence, device), SAVE_NUMBER(struct stored_silence, port),
    SAVE_TEXT(struct stored_silence, check),  SAVE_TEXT(struct stored_silence, reason),
    SAVE_END(struct stored_silence, until),   {0},
};

/* Adds `child` unless it is empty. */
static void add_if_filled(struct json_writer *w, json_object *parent, const char *key, json_object *child)
{
    if (child && json_object_object_length(child) == 0)
        json_object_put(child);
    else
        json_add(w, parent, key, child);
}

static json_object *encode_check(struct json_writer *w, const struct check *check, const struct check_record *record,
                                 instant now)
{
    const struct streak *streak = &record->real.streak;
    json_object *entry = json_object_new_object(), *state = json_object_new_object();

    if (streak->severity != STATUS_HEALTHY) {
        json_add_text(w, entry, "severity", status_name(streak->severity));
        json_add_text(w, entry, "message", streak->message);
    }
    saved_encode(w, entry, saved_streak, streak, now);
    saved_encode(w, entry, saved_check, record, now);
    if (record->real.state)
        saved_encode(w, state, check->saved, record->real.state, now);
    add_if_filled(w, entry, "state", state);
    return entry;
}

static void encode_checks(struct json_writer *w, json_object *parent, const struct check_record *records, instant now)
{
    json_object *all = json_object_new_object();

    for (size_t i = 0; records && i < check_count; i++)
        add_if_filled(w, all, checks[i]->name, encode_check(w, checks[i], &records[i], now));
    add_if_filled(w, parent, "checks", all);
}

static void encode_device(struct json_writer *w, json_object *entry, const struct device_record *record, instant now)
{
    json_add_text(w, entry, "device", record->name);
    json_add_text(w, entry, "pci_address", record->pci_address);
    json_add_text(w, entry, "node_guid", record->node_guid);
    saved_encode(w, entry, saved_device, record, now);
    encode_checks(w, entry, record->checks, now);

    json_object *ports = json_add(w, entry, "ports", json_object_new_array());
    FOREACH_N (port, PORTS(record), PORT_COUNT(record)) {
        json_object *item = json_add(w, ports, NULL, json_object_new_object());

        json_add_number(w, item, "port", port->number);
        saved_encode(w, item, saved_port, port, now);
        encode_checks(w, item, port->checks, now);
    }
}

/* A virtual function that nothing judges comes and goes with its guest. */
static bool is_worth_saving(const struct device_record *record)
{
    return record->remembered || record->retired || record->checks || PORT_COUNT(record) > 0;
}

int history_encode(const struct history *history, const struct moment *moment, struct buffer *out)
{
    CLEANUP(json_release) json_object *root = json_object_new_object();
    struct json_writer writer = {0}, *w = &writer;
    instant now = moment->now / (instant)MILLISECOND * (instant)MILLISECOND;

    json_add_number(w, root, "version", HISTORY_VERSION);
    json_add_text(w, root, "boot_id", history->boot_id);
    json_add_number(w, root, "uptime", (double)now / SECOND);
    json_add_number(w, root, "time", whole_part(to_seconds(moment->wall_clock)));
    saved_encode(w, root, saved_node, history, now);
    encode_checks(w, root, history->checks, now);

    json_object *silences = json_add(w, root, "silences", json_object_new_array());
    FOREACH_N (silence, SILENCES(history), SILENCE_COUNT(history))
        saved_encode(w, json_add(w, silences, NULL, json_object_new_object()), saved_silence, silence, now);

    json_object *devices = json_add(w, root, "devices", json_object_new_array());
    FOREACH_N (place, RECORDS(history), RECORD_COUNT(history))
        if (is_worth_saving(*place))
            encode_device(w, json_add(w, devices, NULL, json_object_new_object()), *place, now);
    return json_write(w, root, out);
}

static int decode_finding(struct streak *streak, json_object *entry)
{
    const char *severity = json_text(entry, "severity"), *message = json_text(entry, "message");

    if (!severity)
        return 0;
    if (parse_severity(severity, &streak->severity) || !message || !saved_text_is_sound(message, LONGEST_MESSAGE))
        return -EBADMSG;
    return (streak->message = strdup(message)) ? 0 : -ENOMEM;
}

static int decode_checks(struct check_record **records, json_object *parent, instant saved_at)
{
    json_object *all = json_member(parent, "checks", json_type_object);
    int r = 0;

    for (size_t i = 0; r == 0 && all && i < check_count; i++) {
        json_object *entry = json_member(all, checks[i]->name, json_type_object);

        if (!entry)
            continue;

        struct check_record *record = check_record(records, i);
        if (!record)
            return -ENOMEM;
        if ((r = decode_finding(&record->real.streak, entry)) == 0 &&
            (r = saved_decode(entry, saved_streak, &record->real.streak, saved_at)) == 0 &&
            (r = saved_decode(entry, saved_check, record, saved_at)) == 0)
            r = saved_decode(json_member(entry, "state", json_type_object), checks[i]->saved, record->real.state,
                             saved_at);
    }
    return r;
}

static bool is_port_number(double number)
{
    return number >= 0 && number <= INT_MAX && number == whole_part(number);
}

static int decode_port(struct device_record *record, json_object *entry, instant saved_at)
{
    double number = json_number(entry, "port");

    if (!is_port_number(number) || record_find_port(record, (int)number))
        return -EBADMSG;

    struct port_record *port = record_port(record, (int)number);
    int r = port ? saved_decode(entry, saved_port, port, saved_at) : -ENOMEM;
    return r < 0 ? r : decode_checks(&port->checks, entry, saved_at);
}

static int decode_device(struct history *history, json_object *entry, instant saved_at)
{
    const char *name = json_text(entry, "device"), *address = json_text(entry, "pci_address");
    const char *guid = json_text(entry, "node_guid");

    if (!name || !*name || !saved_text_is_sound(name, PATH_MAX) || !saved_text_is_sound(address, PATH_MAX) ||
        !saved_text_is_sound(guid, PATH_MAX))
        return -EBADMSG;

    struct device_record *record = history_add(history, name, address, guid);
    int r = record ? saved_decode(entry, saved_device, record, saved_at) : -ENOMEM;
    if (r == 0)
        r = decode_checks(&record->checks, entry, saved_at);
    for (size_t i = 0; r == 0 && i < json_count(entry, "ports"); i++)
        r = decode_port(record, json_item(entry, "ports", i), saved_at);
    return r;
}

static int decode_silence(struct history *history, json_object *entry, instant saved_at)
{
    struct stored_silence silence = {0};

    if (saved_decode(entry, saved_silence, &silence, saved_at) < 0 || !is_port_number(silence.port))
        return -EBADMSG;
    return buffer_add(&history->silences, &silence, sizeof(silence)) ? 0 : -ENOMEM;
}

static bool read_time(json_object *parent, const char *key, instant *ret)
{
    double seconds = json_number(parent, key);

    if (!(seconds >= 0 && seconds <= LONGEST_TIME))
        return false;
    *ret = (instant)nearest(seconds * SECOND);
    return true;
}

/* Only across a reboot is the wall clock needed, and however wrong it is, the save came before this boot. */
static instant find_saved_at(const struct moment *moment, const char *boot_id, instant uptime, instant wall_clock)
{
    instant passed = (instant)moment->wall_clock - wall_clock;

    if (*boot_id && equal(boot_id, moment->boot_id) && uptime <= moment->now + (instant)SECOND)
        return MIN(uptime, moment->now);
    return moment->now - MAX(passed, *moment->boot_id && !equal(boot_id, moment->boot_id) ? moment->now : 0);
}

static bool is_within_limits(json_object *root)
{
    size_t count = json_count(root, "devices"), ports = 0;

    for (size_t i = 0; i < count; i++)
        ports += json_count(json_item(root, "devices", i), "ports");
    return count <= MAX_HISTORY_DEVICES && ports <= MAX_HISTORY_PORTS && json_count(root, "silences") <= MAX_SILENCES;
}

static int decode(struct history *history, const struct moment *moment, json_object *root)
{
    const char *boot_id = json_text(root, "boot_id");
    double version = json_number(root, "version");
    instant uptime, wall_clock;

    if (version != 1 && version != HISTORY_VERSION)
        return is_known(version) ? -EPROTONOSUPPORT : -EBADMSG;
    if (!boot_id || !saved_text_is_sound(boot_id, BOOT_ID_SIZE) || !read_time(root, "uptime", &uptime) ||
        !read_time(root, "time", &wall_clock) || !json_member(root, "devices", json_type_array) ||
        !is_within_limits(root))
        return -EBADMSG;

    instant saved_at = find_saved_at(moment, boot_id, uptime, wall_clock);
    int r = version == 1 ? migrate_version_1(root) : 0;

    text_copy(history->boot_id, sizeof(history->boot_id), boot_id);
    if (r == 0 && (r = saved_decode(root, saved_node, history, saved_at)) == 0)
        r = decode_checks(&history->checks, root, saved_at);
    for (size_t i = 0; r == 0 && i < json_count(root, "silences"); i++)
        r = decode_silence(history, json_item(root, "silences", i), saved_at);
    for (size_t i = 0; r == 0 && i < json_count(root, "devices"); i++)
        r = decode_device(history, json_item(root, "devices", i), saved_at);
    return r;
}

int history_decode(struct history *history, const struct moment *moment, const char *text, size_t size)
{
    CLEANUP(json_release) json_object *root = json_parse(text, size);
    int r = root ? decode(history, moment, root) : -EBADMSG;

    if (r < 0)
        history_done(history);
    return r;
}
