#include "daemon/health/history/json.h"

#include "lib/util/json.h"
#include "lib/util/real.h"

/* Seconds. No time in a sound file comes near it, and sums of a few still fit an instant. */
#define LONGEST_TIME 1e11

static double seconds_between(instant earlier, instant later)
{
    return MIN(whole_part((double)(later - earlier) / MILLISECOND) / 1000, LONGEST_TIME);
}

static void encode_port(struct json_writer *w, json_object *entry, const struct port_record *port, instant now)
{
    json_add_number(w, entry, "port", port->number);
    json_add_flag(w, entry, "was_active", port->was_active);
    json_add_text(w, entry, "peer", if_known(port->peer));

    json_object *flaps = json_add(w, entry, "flaps", json_object_new_array());
    FOREACH_N (flap, port->flaps, port->confirmed_flaps) {
        json_object *item = json_add(w, flaps, NULL, json_object_new_object());

        json_add_number(w, item, "age", seconds_between(flap->at, now));
        json_add_number(w, item, "drops", (double)flap->drops);
    }
}

static void encode_device(struct json_writer *w, json_object *entry, const struct device_record *record, instant now)
{
    json_add_text(w, entry, "device", record->name);
    json_add_text(w, entry, "pci_address", record->pci_address);
    json_add_text(w, entry, "node_guid", record->node_guid);
    json_add_flag(w, entry, "has_answered", record->has_answered);
    if (record->pcie_error_at != LONG_AGO)
        json_add_number(w, entry, "pcie_error_age", seconds_between(record->pcie_error_at, now));

    json_object *ports = json_add(w, entry, "ports", json_object_new_array());
    FOREACH_N (port, PORTS(record), PORT_COUNT(record))
        if (port->was_active || port->confirmed_flaps > 0)
            encode_port(w, json_add(w, ports, NULL, json_object_new_object()), port, now);
}

int history_encode(const struct history *history, const struct moment *moment, struct buffer *out)
{
    CLEANUP(json_release) json_object *root = json_object_new_object();
    struct json_writer writer = {0}, *w = &writer;

    json_add_number(w, root, "version", HISTORY_VERSION);
    json_add_text(w, root, "boot_id", history->boot_id);
    json_add_number(w, root, "uptime", seconds_between(0, moment->now));
    if (history->booted_at > 0)
        json_add_number(w, root, "booted", seconds_between(0, history->booted_at));
    json_add_number(w, root, "time", whole_part(to_seconds(moment->wall_clock)));

    json_object *devices = json_add(w, root, "devices", json_object_new_array());
    FOREACH_N (place, RECORDS(history), RECORD_COUNT(history))
        if ((*place)->remembered)
            encode_device(w, json_add(w, devices, NULL, json_object_new_object()), *place, moment->now);
    return json_write(w, root, out);
}

static bool read_time(json_object *parent, const char *key, instant *ret)
{
    double seconds = json_number(parent, key);

    if (!(seconds >= 0 && seconds <= LONGEST_TIME))
        return false;
    *ret = (instant)nearest(seconds * SECOND);
    return true;
}

static bool is_whole(double number, double least, double most)
{
    return number >= least && number <= most && number == whole_part(number);
}

/* What was saved is clean, so text that is not has been damaged. */
static bool is_clean(const char *text, size_t size)
{
    CLEANUP(buffer_done) struct buffer clean = {0};

    if (text)
        text_add_clean(&clean, text);
    return !text || (clean.size < size && equal(buffer_text(&clean), text));
}

static int decode_port(struct device_record *record, json_object *entry, instant saved_at)
{
    double number = json_number(entry, "port");
    const char *peer = json_text(entry, "peer");
    size_t count = json_count(entry, "flaps");

    if (!is_whole(number, 0, INT_MAX))
        return -EBADMSG;

    struct port_record *port = record_port(record, (int)number);
    if (!port)
        return -ENOMEM;
    if (count > LENGTH(port->flaps) || !is_clean(peer, sizeof(port->peer)))
        return -EBADMSG;
    port->was_active = json_flag(entry, "was_active");
    text_copy(port->peer, sizeof(port->peer), peer ? peer : "");
    for (size_t i = 0; i < count; i++) {
        json_object *flap = json_item(entry, "flaps", i);
        double drops = json_number(flap, "drops");
        instant age;

        if (!read_time(flap, "age", &age) || !is_whole(drops, 1, UINT32_MAX) ||
            (i > 0 && saved_at - age < port->flaps[i - 1].at))
            return -EBADMSG;
        port->flaps[i] = (struct flap){saved_at - age, (uint64_t)drops};
    }
    port->flap_count = port->confirmed_flaps = count;
    return 0;
}

static int decode_device(struct history *history, json_object *entry, instant saved_at)
{
    const char *name = json_text(entry, "device"), *address = json_text(entry, "pci_address");
    const char *guid = json_text(entry, "node_guid");
    instant age;
    int r = 0;

    if (!name || !*name || !is_clean(name, PATH_MAX) || !is_clean(address, PATH_MAX) || !is_clean(guid, PATH_MAX))
        return -EBADMSG;

    struct device_record *record = history_add(history, name, address, guid);
    if (!record)
        return -ENOMEM;
    record->remembered = true;
    record->has_answered = json_flag(entry, "has_answered");
    if (read_time(entry, "pcie_error_age", &age))
        record->pcie_error_at = saved_at - age;
    for (size_t i = 0; r == 0 && i < json_count(entry, "ports"); i++)
        r = decode_port(record, json_item(entry, "ports", i), saved_at);
    return r;
}

/* Only across a reboot is the wall clock needed, and however wrong it is, the save came before this boot. */
static instant find_saved_at(const struct moment *moment, const char *boot_id, instant uptime, instant wall_clock)
{
    instant passed = (instant)moment->wall_clock - wall_clock;

    if (*boot_id && equal(boot_id, moment->boot_id) && uptime <= moment->now + (instant)SECOND)
        return MIN(uptime, moment->now);
    return moment->now - MAX(passed, *moment->boot_id ? moment->now : 0);
}

static int decode(struct history *history, const struct moment *moment, json_object *root)
{
    const char *boot_id = json_text(root, "boot_id");
    double version = json_number(root, "version");
    size_t count = json_count(root, "devices"), ports = 0;
    instant uptime, wall_clock;
    int r = 0;

    if (version != HISTORY_VERSION)
        return is_known(version) ? -EPROTONOSUPPORT : -EBADMSG;
    for (size_t i = 0; i < count; i++)
        ports += json_count(json_item(root, "devices", i), "ports");
    if (!boot_id || !is_clean(boot_id, BOOT_ID_SIZE) || !read_time(root, "uptime", &uptime) ||
        !read_time(root, "time", &wall_clock) || !json_member(root, "devices", json_type_array) ||
        count > MAX_HISTORY_DEVICES || ports > MAX_HISTORY_PORTS)
        return -EBADMSG;

    instant saved_at = find_saved_at(moment, boot_id, uptime, wall_clock);
    text_copy(history->boot_id, sizeof(history->boot_id), boot_id);
    (void)read_time(root, "booted", &history->booted_at);
    for (size_t i = 0; r == 0 && i < count; i++)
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
