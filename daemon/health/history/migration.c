#include "daemon/health/history/migration.h"

#include <errno.h>
#include <math.h>

/* Seconds after the boot at which version 1 could begin its grace period. */
#define LATEST_GRACE 900

/* Version 1 kept each check's state in the entry of its device or port. */
static json_object *add_state(struct json_writer *w, json_object *checks, const char *check)
{
    return json_add(w, json_add(w, checks, check, json_object_new_object()), "state", json_object_new_object());
}

static int migrate_port(struct json_writer *w, json_object *port)
{
    json_object *checks = json_add(w, port, "checks", json_object_new_object());
    json_object *flaps = json_add(w, add_state(w, checks, "link_flap"), "flaps", json_object_new_array());

    for (size_t i = 0; i < json_count(port, "flaps"); i++) {
        json_object *old = json_item(port, "flaps", i), *flap = json_add(w, flaps, NULL, json_object_new_object());

        if (!(json_number(old, "age") >= 0 && json_number(old, "drops") >= 1))
            return -EBADMSG;
        json_add_number(w, flap, "at", json_number(old, "age"));
        json_add_number(w, flap, "drops", json_number(old, "drops"));
        json_add_flag(w, flap, "confirmed", true);
    }
    return 0;
}

static int migrate_device(struct json_writer *w, json_object *device)
{
    json_object *checks = json_add(w, device, "checks", json_object_new_object());
    int r = 0;

    json_add_flag(w, device, "remembered", true);
    json_add_flag(w, add_state(w, checks, "device_responsive"), "has_answered", json_flag(device, "has_answered"));
    json_add_number(w, add_state(w, checks, "pcie_errors"), "error_at", json_number(device, "pcie_error_age"));
    for (size_t i = 0; r == 0 && i < json_count(device, "ports"); i++) {
        json_object *port = json_item(device, "ports", i);

        r = json_object_is_type(port, json_type_object) ? migrate_port(w, port) : -EBADMSG;
    }
    return r;
}

int migrate_version_1(json_object *root)
{
    struct json_writer writer = {0}, *w = &writer;
    json_object *grace = json_add(w, root, "grace", json_object_new_object());
    double booted = json_number(root, "booted"), uptime = json_number(root, "uptime");
    /* A time that no boot could have had would start the grace again, and hide a lost adapter. */
    double age = booted >= 0 && booted <= MIN(uptime, LATEST_GRACE) ? uptime - booted : uptime;
    int r = 0;

    json_add_number(w, grace, "began", age);
    json_add_number(w, grace, "renewed", age);
    for (size_t i = 0; r == 0 && i < json_count(root, "devices"); i++) {
        json_object *device = json_item(root, "devices", i);

        r = json_object_is_type(device, json_type_object) ? migrate_device(w, device) : -EBADMSG;
    }
    return r == 0 && writer.failed ? -ENOMEM : r;
}
