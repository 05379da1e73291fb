#include "daemon/events/seen.h"

#include "daemon/events/counters.h"

#define FILE_VERSION 1
/* Seconds. */
#define LONGEST_TIME 1e10
#define LONGEST_VALUE 1024

static const struct saved saved_node[] = {
    SAVE_NUMBER(struct seen, kernel_line),
    SAVE_FLAG(struct seen, has_listed),
    SAVE_FLAG(struct seen, has_stopped),
    {0},
};

static const struct saved saved_device[] = {
    SAVE_TEXT(struct seen_device, name),      SAVE_TEXT(struct seen_device, pci_address),
    SAVE_TEXT(struct seen_device, node_guid), SAVE_NUMBER(struct seen_device, serial),
    SAVE_TIME(struct seen_device, gone_at),   {0},
};

static const struct saved saved_port[] = {
    SAVE_NUMBER(struct seen_port, number),
    SAVE_FLAG(struct seen_port, is_down),
    SAVE_FLAG(struct seen_port, is_waiting),
    SAVE_FLAG(struct seen_port, is_active),
    SAVE_FLAG(struct seen_port, has_had_link),
    SAVE_FLAG(struct seen_port, dropped_unseen),
    SAVE_FLAG(struct seen_port, was_seen_down),
    SAVE_TIME(struct seen_port, since),
    SAVE_TRAIL(struct seen_port, drops),
    SAVE_NUMBER(struct seen_port, uncounted_drops),
    SAVE_FLAG(struct seen_port, drops_are_of_last_boot),
    {0},
};

static const struct saved saved_finding[] = {
    SAVE_TEXT(struct seen_finding, check),       SAVE_TEXT(struct seen_finding, device),
    SAVE_TEXT(struct seen_finding, pci_address), SAVE_NUMBER(struct seen_finding, port),
    SAVE_FLAG(struct seen_finding, is_critical), SAVE_FLAG(struct seen_finding, is_silenced),
    SAVE_TIME(struct seen_finding, since),       {0},
};

static void *add(struct buffer *list, const void *item, size_t size)
{
    return buffer_add(list, item, size) ? list->data + list->size - size : NULL;
}

struct seen_value *seen_add_value(struct buffer *values, const char *key, const char *text)
{
    struct seen_value value = {strdup(key), strdup(text)};
    struct seen_value *added = value.key && value.text ? add(values, &value, sizeof(value)) : NULL;

    if (!added) {
        free(value.key);
        free(value.text);
    }
    return added;
}

struct seen_value *seen_find_value(const struct buffer *values, const char *key)
{
    EACH_SEEN(value, *values, value)
    if (equal(value->key, key))
        return value;
    return NULL;
}

struct seen_device *seen_add_device(struct seen *seen)
{
    if (BUFFER_COUNT(&seen->devices, struct seen_device) == MOST_SEEN_DEVICES)
        return NULL;
    return add(&seen->devices, &(struct seen_device){0}, sizeof(struct seen_device));
}

struct seen_port *seen_port(struct seen_device *device, int number)
{
    EACH_SEEN(port, device->ports, port)
    if (port->number == number)
        return port;
    return add(&device->ports, &(struct seen_port){number}, sizeof(struct seen_port));
}

struct seen_errors *seen_errors(struct seen_port *port)
{
    if (!port->errors && (port->errors = calloc(1, sizeof(*port->errors))))
        FOREACH (total, port->errors->totals)
            *total = NAN;
    return port->errors;
}

static void values_done(struct buffer *values)
{
    EACH_SEEN(value, *values, value)
    {
        free(value->key);
        free(value->text);
    }
    buffer_done(values);
}

static void device_done(struct seen_device *device)
{
    EACH_SEEN(port, device->ports, port)
    {
        values_done(&port->values);
        if (port->errors)
            names_done(&port->errors->jobs);
        free(port->errors);
        free(port->returned);
    }
    buffer_done(&device->ports);
    values_done(&device->values);
    names_done(&device->jobs);
    names_done(&device->ended_jobs);
}

void seen_remove_device(struct seen *seen, struct seen_device *device)
{
    device_done(device);
    seen->devices.size -= sizeof(*device);
    memmove(device, device + 1, (size_t)(seen->devices.data + seen->devices.size - (char *)device));
}

void seen_done(struct seen *seen)
{
    EACH_SEEN(device, seen->devices, device)
    device_done(device);
    values_done(&seen->values);
    buffer_done(&seen->devices);
    buffer_done(&seen->findings);
    *seen = (struct seen){0};
}

static void encode_values(struct json_writer *w, json_object *parent, const struct buffer *values)
{
    json_object *object = json_add(w, parent, "values", json_object_new_object());

    EACH_SEEN(value, *values, value)
    json_add_text(w, object, value->key, value->text);
}

static json_object *encode_item(struct json_writer *w, json_object *list, const struct saved *table, const void *item,
                                instant now)
{
    json_object *object = json_add(w, list, NULL, json_object_new_object());

    saved_encode(w, object, table, item, now);
    return object;
}

static void encode_port(struct json_writer *w, json_object *list, const struct seen_port *port, instant now)
{
    json_object *object = encode_item(w, list, saved_port, port, now);
    json_object *totals = port->errors ? json_add(w, object, "totals", json_object_new_object()) : NULL;

    encode_values(w, object, &port->values);
    for (size_t i = 0; totals && i < error_counter_count; i++)
        if (is_known(port->errors->totals[i]))
            json_add(w, totals, error_counters[i].name, json_object_new_double(port->errors->totals[i]));
}

int seen_encode(const struct seen *seen, const struct moment *moment, struct buffer *out)
{
    CLEANUP(json_release) json_object *root = json_object_new_object();
    struct json_writer w = {0};

    json_add_number(&w, root, "version", FILE_VERSION);
    json_add_text(&w, root, "boot_id", moment->boot_id);
    json_add_number(&w, root, "uptime", to_seconds((usec_t)moment->now));
    json_add_number(&w, root, "time", to_seconds(moment->wall_clock));
    saved_encode(&w, root, saved_node, seen, moment->now);
    encode_values(&w, root, &seen->values);

    json_object *list = json_add(&w, root, "findings", json_object_new_array());
    EACH_SEEN(finding, seen->findings, finding)
    encode_item(&w, list, saved_finding, finding, moment->now);
    list = json_add(&w, root, "devices", json_object_new_array());
    EACH_SEEN(device, seen->devices, device)
    {
        json_object *object = encode_item(&w, list, saved_device, device, moment->now);
        json_object *ports = json_add(&w, object, "ports", json_object_new_array());

        encode_values(&w, object, &device->values);
        EACH_SEEN(port, device->ports, port)
        encode_port(&w, ports, port, moment->now);
    }
    return json_write(&w, root, out);
}

static int decode_values(json_object *parent, struct buffer *values)
{
    json_object *object = json_member(parent, "values", json_type_object);

    if (!object)
        return 0;

    struct json_object_iterator item = json_object_iter_begin(object), end = json_object_iter_end(object);
    for (; !json_object_iter_equal(&item, &end); json_object_iter_next(&item)) {
        const char *key = json_object_iter_peek_name(&item), *text = json_text(object, key);

        if (!text || !saved_text_is_sound(text, LONGEST_VALUE))
            return -EBADMSG;

        struct seen_value *value = seen_add_value(values, key, text);
        if (!value)
            return -ENOMEM;
        value->is_old = true;
    }
    return 0;
}

static int decode_port(const struct seen *seen, struct seen_device *device, json_object *object)
{
    struct seen_port *port = add(&device->ports, &(struct seen_port){0}, sizeof(*port));
    /* After a boot the counters start anywhere, and hold the errors that every link makes as it trains. */
    json_object *totals = seen->has_rebooted ? NULL : json_member(object, "totals", json_type_object);

    if (!port || (totals && !seen_errors(port)))
        return -ENOMEM;
    if (saved_decode(object, saved_port, port, seen->saved_at) < 0 || port->number > MAX_PORT)
        return -EBADMSG;
    port->state_is_old = port->drops_are_old = true;
    port->drops_are_of_last_boot |= seen->has_rebooted;
    for (size_t i = 0; totals && i < error_counter_count; i++) {
        double total = json_number(totals, error_counters[i].name);

        port->errors->totals[i] = total >= 0 ? total : NAN;
        port->errors->old = UINT64_MAX;
    }
    return decode_values(object, &port->values);
}

static int decode_device(struct seen *seen, json_object *object)
{
    struct seen_device *device = seen_add_device(seen);

    if (!device)
        return -ENOMEM;

    int r = saved_decode(object, saved_device, device, seen->saved_at);
    device->is_old = true;
    if (seen->has_rebooted)
        device->serial = 0;
    for (size_t i = 0; r == 0 && i < json_count(object, "ports"); i++)
        r = decode_port(seen, device, json_item(object, "ports", i));
    return r < 0 ? r : decode_values(object, &device->values);
}

static int decode_finding(struct seen *seen, json_object *object)
{
    struct seen_finding *finding = add(&seen->findings, &(struct seen_finding){0}, sizeof(*finding));

    if (!finding)
        return -ENOMEM;
    return saved_decode(object, saved_finding, finding, seen->saved_at) < 0 || finding->port > MAX_PORT ? -EBADMSG : 0;
}

static int decode_node(struct seen *seen, const struct moment *moment, json_object *root)
{
    const char *boot_id = json_text(root, "boot_id");
    double uptime = json_number(root, "uptime"), time = json_number(root, "time");

    if (json_number(root, "version") != FILE_VERSION || !boot_id || !(uptime >= 0 && uptime < LONGEST_TIME) ||
        !(time >= 0 && time < LONGEST_TIME))
        return -EBADMSG;

    /* Within one boot the uptime is used, which setting the clock does not change. */
    instant by_clock = moment->now - ((instant)moment->wall_clock - (instant)(time * SECOND));
    seen->has_rebooted = !equal(boot_id, moment->boot_id);
    seen->saved_at = MIN(seen->has_rebooted || !*boot_id ? by_clock : (instant)(uptime * SECOND), moment->now);
    seen->saved_at -= seen->saved_at == 0;

    int r = saved_decode(root, saved_node, seen, seen->saved_at);
    if (seen->has_rebooted)
        seen->kernel_line = 0;
    for (size_t i = 0; r == 0 && i < json_count(root, "devices"); i++)
        r = decode_device(seen, json_item(root, "devices", i));
    for (size_t i = 0; r == 0 && i < json_count(root, "findings"); i++)
        r = decode_finding(seen, json_item(root, "findings", i));
    return r < 0 ? r : decode_values(root, &seen->values);
}

int seen_decode(struct seen *seen, const struct moment *moment, const char *text, size_t size)
{
    CLEANUP(json_release) json_object *root = json_parse(text, size);
    int r = decode_node(seen, moment, root);

    if (r < 0)
        seen_done(seen);
    return r;
}
