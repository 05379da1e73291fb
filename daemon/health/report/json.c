/* The verdict as JSON, for /health and for `check`. */
#include "lib/util/json.h"
#include "daemon/health/health.h"

static void add_findings(struct json_writer *w, json_object *root, const struct health *health)
{
    json_object *lists[] = {
        [STANDING_RAISED] = json_add(w, root, "findings", json_object_new_array()),
        [STANDING_PENDING] = json_add(w, root, "pending", json_object_new_array()),
        [STANDING_SILENCED] = json_add(w, root, "silenced", json_object_new_array()),
    };

    FOREACH_N (finding, health->findings, health->finding_count) {
        json_object *entry = json_add(w, lists[finding->standing], NULL, json_object_new_object());

        json_add_text(w, entry, "check", checks[finding->check].name);
        json_add_text(w, entry, "severity", status_name(finding->severity));
        json_add_text(w, entry, "device", finding->device);
        json_add_number(w, entry, "port", finding->port == NO_PORT ? NAN : (double)finding->port);
        json_add_text(w, entry, "message", finding->message);
        json_add_text(w, entry, "reason", finding->reason);
    }
}

static void add_obstacles(struct json_writer *w, json_object *list, const struct health *health)
{
    for (enum check_id check = 0; check < CHECK_COUNT; check++) {
        const char *obstacle = health_obstacle(health, check);

        if (obstacle) {
            json_object *entry = json_add(w, list, NULL, json_object_new_object());

            json_add_text(w, entry, "check", checks[check].name);
            json_add_text(w, entry, "reason", obstacle);
        }
    }
}

static void add_port(struct json_writer *w, json_object *entry, const struct port_facts *port)
{
    json_add_number(w, entry, "port", port->number);
    json_add_text(w, entry, "status", status_name(port->status));
    json_add_text(w, entry, "state", port_state_name(port));
    json_add_text(w, entry, "link_layer", port->link_layer);
    json_add_text(w, entry, "netdev", port->netdev);
    json_add_text(w, entry, "speed", port->speed);
    json_add_number(w, entry, "lanes", port->lanes);
    json_add_number(w, entry, "rate_bytes_per_second", port->rate);
    json_add_number(w, entry, "best_rate_bytes_per_second", port->best_rate);
    json_add_text(w, entry, "peer_guid", port->peer_guid);
    json_add_text(w, entry, "peer_port", port->peer_port);
    json_add_text(w, entry, "peer_description", port->peer_description);
}

static void add_device(struct json_writer *w, json_object *entry, const struct device_facts *device)
{
    json_add_text(w, entry, "device", device->name);
    json_add_text(w, entry, "status", status_name(device->status));
    json_add_text(w, entry, "pci_address", device->pci_address);
    json_add_text(w, entry, "board_id", device->board_id);
    json_add_text(w, entry, "firmware", device->firmware);
    json_add_flag(w, entry, "virtual", device->is_virtual);

    json_object *ports = json_add(w, entry, "ports", json_object_new_array());
    FOREACH_N (port, device->ports, device->port_count)
        add_port(w, json_add(w, ports, NULL, json_object_new_object()), port);
}

int health_render_json(const struct health *health, struct buffer *out)
{
    CLEANUP(json_release) json_object *root = json_object_new_object();
    CLEANUP(buffer_done) struct buffer summary = {0};
    struct json_writer writer = {0}, *w = &writer;

    health_summarize(health, &summary);
    json_add_text(w, root, "status", status_name(health->status));
    json_add_text(w, root, "summary", buffer_text(&summary));
    json_add_text(w, root, "doubt", if_known(health->doubt));
    json_add_text(w, root, "source", health->single_poll ? "poll" : "daemon");
    json_add_flag(w, root, "recording", !health->view.host->live);
    add_findings(w, root, health);
    add_obstacles(w, json_add(w, root, "not_made", json_object_new_array()), health);

    json_object *notes = json_add(w, root, "notes", json_object_new_array());
    FOREACH (note, health->notes)
        json_add_text(w, notes, NULL, if_known(*note));

    json_object *devices = json_add(w, root, "devices", json_object_new_array());
    FOREACH_N (device, health->facts.devices, health->facts.device_count)
        add_device(w, json_add(w, devices, NULL, json_object_new_object()), device);
    return json_write(w, root, out);
}
