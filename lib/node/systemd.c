#include "lib/node/systemd.h"

#include <errno.h>

#define SYSTEMD "org.freedesktop.systemd1"
#define MESSAGE CLEANUP(sd_bus_message_unrefp) sd_bus_message

void systemd_close(struct systemd *systemd)
{
    if (systemd->bus)
        sd_bus_close(systemd->bus);
    systemd->bus = sd_bus_unref(systemd->bus);
}

/* Never 0, which to sd-bus means 25 s. */
static usec_t time_left(const struct systemd *systemd)
{
    usec_t now = monotonic_now();

    return systemd->deadline > now ? systemd->deadline - now : 1;
}

/* Left to itself, the first call would wait 90 s for a bus that does not greet us. */
static int await_ready(struct systemd *systemd)
{
    for (;;) {
        int r = sd_bus_process(systemd->bus, NULL);

        if (r < 0 || (r == 0 && sd_bus_is_ready(systemd->bus) > 0))
            return r;
        if (monotonic_now() >= systemd->deadline)
            return -ETIMEDOUT;
        if (r == 0 && (r = sd_bus_wait(systemd->bus, time_left(systemd))) < 0 && r != -EINTR)
            return r;
    }
}

static int open_bus(struct systemd *systemd, const struct tree *root)
{
    CLEANUP(buffer_done) struct buffer address = {0};

    buffer_add_text(&address, "unix:path=");
    for (const char *letter = root->root; *letter; letter++)
        buffer_printf(&address, "%%%02x", (unsigned char)*letter);
    buffer_add_text(&address, "/run/dbus/system_bus_socket");

    int r = address.failed ? -ENOMEM : sd_bus_new(&systemd->bus);
    if (r >= 0)
        r = sd_bus_set_address(systemd->bus, buffer_text(&address));
    if (r >= 0)
        r = sd_bus_set_bus_client(systemd->bus, true);
    return r < 0 ? r : sd_bus_start(systemd->bus);
}

int systemd_connect(struct systemd *systemd, const struct tree *root)
{
    /* This also discards what the bus sent unasked, and notices that it was restarted. */
    if (systemd->bus && await_ready(systemd) == 0)
        return 0;
    systemd_close(systemd);

    int r = open_bus(systemd, root);
    if (r >= 0)
        r = await_ready(systemd);
    if (r < 0)
        systemd_close(systemd);
    /* The bus hangs up on a user whom the node does not know, such as a container's. */
    return r == -ECONNRESET || r == -EPIPE ? -EACCES : r;
}

bool systemd_is_absent(int error)
{
    /* No socket, nobody behind it, no leave to use it, and sd-bus's two ways to say that a name has no owner. */
    static const int errors[] = {ENOENT, ENOTDIR, ECONNREFUSED, EACCES, EPERM, EHOSTUNREACH, ENXIO};

    FOREACH (known, errors)
        if (error == -*known)
            return true;
    return false;
}

static int new_call(struct systemd *systemd, const char *object, const char *interface, const char *method,
                    sd_bus_message **ret)
{
    int r = sd_bus_message_new_method_call(systemd->bus, ret, SYSTEMD, object, interface, method);

    return r < 0 ? r : sd_bus_message_set_auto_start(*ret, false);
}

static int append_names(sd_bus_message *call, const struct names *names)
{
    int r = sd_bus_message_open_container(call, SD_BUS_TYPE_ARRAY, "s");

    FOREACH_N (name, names->items, names->count)
        if (r >= 0)
            r = sd_bus_message_append(call, "s", *name);
    return r < 0 ? r : sd_bus_message_close_container(call);
}

static int list_units(struct systemd *systemd, bool by_pattern, const struct names *names, unit_handler *handle,
                      void *data)
{
    MESSAGE *call = NULL;
    MESSAGE *reply = NULL;
    const char *load_state;
    struct unit unit;

    /* To systemd, no pattern means every unit. */
    if (names->count == 0)
        return 0;
    int r = new_call(systemd, "/org/freedesktop/systemd1", SYSTEMD ".Manager",
                     by_pattern ? "ListUnitsByPatterns" : "ListUnitsByNames", &call);
    if (r >= 0 && by_pattern)
        r = append_names(call, &(struct names){0}); /* in any state */
    if (r >= 0)
        r = append_names(call, names);
    if (r >= 0)
        r = sd_bus_call(systemd->bus, call, time_left(systemd), NULL, &reply);
    if (r >= 0)
        r = sd_bus_message_enter_container(reply, SD_BUS_TYPE_ARRAY, "(ssssssouso)");
    while (r > 0 && (r = sd_bus_message_read(reply, "(ssssssouso)", &unit.name, NULL, &load_state, &unit.state, NULL,
                                             NULL, &unit.object, NULL, NULL, NULL)) > 0)
        if (!equal(load_state, "not-found"))
            handle(&unit, data);
    return r;
}

int systemd_match_units(struct systemd *systemd, const struct names *patterns, unit_handler *handle, void *data)
{
    return list_units(systemd, true, patterns, handle, data);
}

int systemd_find_units(struct systemd *systemd, const struct names *names, unit_handler *handle, void *data)
{
    return list_units(systemd, false, names, handle, data);
}

int systemd_read_memlock(struct systemd *systemd, const struct unit *unit, uint64_t *ret)
{
    MESSAGE *call = NULL;
    MESSAGE *reply = NULL;
    int r = new_call(systemd, unit->object, "org.freedesktop.DBus.Properties", "Get", &call);

    if (r >= 0)
        r = sd_bus_message_append(call, "ss", SYSTEMD ".Service", "LimitMEMLOCKSoft");
    if (r >= 0)
        r = sd_bus_call(systemd->bus, call, time_left(systemd), NULL, &reply);
    if (r >= 0)
        r = sd_bus_message_read(reply, "v", "t", ret);
    return r == 0 ? -EBADMSG : MIN(r, 0);
}
