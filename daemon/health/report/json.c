#include "daemon/health/report/json.h"

#include <stdio.h>

#include "daemon/health/history/edits.h"
#include "daemon/health/report/summary.h"

static void add_time(struct json_writer *w, json_object *entry, const char *key, usec_t time)
{
    usec_t seconds = time / SECOND;

    if (time != 0)
        json_add_number(w, entry, key, (double)seconds);
}

static void add_findings(struct json_writer *w, json_object *root, const struct health *health,
                         const struct scope *scope)
{
    json_object *lists[STANDINGS] = {0};

    lists[STANDING_RAISED] = json_add(w, root, "findings", json_object_new_array());
    lists[STANDING_PENDING] = json_add(w, root, "pending", json_object_new_array());
    lists[STANDING_SILENCED] = json_add(w, root, "silenced", json_object_new_array());
    FOREACH_N (finding, health->results.findings.items, health->results.findings.count) {
        if (!lists[finding->standing] || !scope_has_finding(scope, finding))
            continue;

        json_object *entry = json_add(w, lists[finding->standing], NULL, json_object_new_object());
        json_add_text(w, entry, "check", finding->check->name);
        json_add_text(w, entry, "severity", status_name(finding->severity));
        json_add_text(w, entry, "device", finding->device);
        json_add_number(w, entry, "port", finding->port == NO_PORT ? NAN : (double)finding->port);
        json_add_text(w, entry, "message", finding->message);
        add_time(w, entry, "since", finding->since);
        json_add_text(w, entry, "reason", finding->reason);
        add_time(w, entry, "until", finding->until);
    }
}

static void add_obstacles(struct json_writer *w, json_object *list, const struct health *health,
                          const struct scope *scope)
{
    CLEANUP(obstacles_done) struct obstacles obstacles = {0};

    obstacles_list(&obstacles, health, scope);
    FOREACH_N (obstacle, OBSTACLES(&obstacles), OBSTACLE_COUNT(&obstacles)) {
        json_object *entry = json_add(w, list, NULL, json_object_new_object());

        json_add_text(w, entry, "check", obstacle->check->name);
        json_add_text(w, entry, "reason", obstacle->reason);

        json_object *ports = obstacle->subjects.count ? json_add(w, entry, "ports", json_object_new_array()) : NULL;
        FOREACH_N (name, obstacle->subjects.items, obstacle->subjects.count)
            json_add_text(w, ports, NULL, *name);
    }
}

static void add_notes(struct json_writer *w, json_object *list, const struct health *health, const struct scope *scope)
{
    FOREACH (note, health->notes)
        json_add_text(w, list, NULL, if_known(*note));
    FOREACH_N (finding, health->results.findings.items, health->results.findings.count)
        if (finding->standing == STANDING_NOTE && scope_has_finding(scope, finding))
            json_add_text(w, list, NULL, finding->message);
}

static void add_silences(struct json_writer *w, json_object *list, const struct health *health)
{
    FOREACH_N (silence, SILENCES(&health->history), SILENCE_COUNT(&health->history)) {
        json_object *entry = json_add(w, list, NULL, json_object_new_object());

        json_add_text(w, entry, "device", if_known(silence->device));
        json_add_number(w, entry, "port", silence->port > 0 ? silence->port : NAN);
        json_add_text(w, entry, "check", if_known(silence->check));
        json_add_text(w, entry, "reason", if_known(silence->reason));
        add_time(w, entry, "until", wall_clock_at(&health->moment, silence->until));
    }
}

static void add_port(struct json_writer *w, json_object *entry, const struct port_facts *port)
{
    json_add_number(w, entry, "port", port->number);
    json_add_text(w, entry, "status", status_name(port->status));
    json_add_text(w, entry, "state", port_state_name(port));
    json_add_text(w, entry, "link_layer", port->link_layer);
    json_add_text(w, entry, "netdev", port->netdev);
    json_add_text(w, entry, "speed", link_speed_name(port->speed));
    json_add_number(w, entry, "lanes", port->lanes);
    json_add_number(w, entry, "rate_bytes_per_second", port->rate);
    json_add_number(w, entry, "best_rate_bytes_per_second", port->best_rate);
    json_add_text(w, entry, "peer_guid", port->peer_guid);
    json_add_text(w, entry, "peer_port", port->peer_port);
    json_add_text(w, entry, "peer_description", port->peer_description);
}

static void add_device(struct json_writer *w, json_object *entry, const struct device_record *record,
                       const struct scope *scope)
{
    const struct device_facts *device = record->facts;

    json_add_text(w, entry, "device", device->name);
    json_add_text(w, entry, "status", status_name(device->status));
    json_add_text(w, entry, "pci_address", device->pci_address);
    json_add_text(w, entry, "board_id", device->board_id);
    json_add_text(w, entry, "firmware", device->firmware);
    json_add_flag(w, entry, "virtual", device->is_virtual);
    json_add_text(w, entry, "role", role_names[device->role]);

    json_object *ports = json_add(w, entry, "ports", json_object_new_array());
    FOREACH_N (port, device->ports, device->port_count)
        if (scope_has(scope, record, port->number))
            add_port(w, json_add(w, ports, NULL, json_object_new_object()), port);
}

static void add_verdict(struct json_writer *w, json_object *root, const struct health *health,
                        const struct scope *scope)
{
    const struct verdict verdict = verdict_of(&health->results.findings, scope);
    CLEANUP(buffer_done) struct buffer summary = {0};
    CLEANUP(buffer_done) struct buffer doubt = {0};

    health_summarize(health, scope, &summary);
    verdict_add_doubt(&verdict, &doubt);
    json_add_text(w, root, "status", status_name(verdict.status));
    json_add_text(w, root, "summary", buffer_text(&summary));
    if (verdict.doubt) {
        json_add_text(w, root, "doubt", buffer_text(&doubt));
        json_add_text(w, root, "cause", cause_name(verdict.doubt->cause));
    }
    json_add_text(w, root, "source", health->single_poll ? "poll" : "daemon");
    json_add_flag(w, root, "recording", !health->view.host->live);
    add_findings(w, root, health, scope);
    add_silences(w, json_add(w, root, "silences", json_object_new_array()), health);
    add_obstacles(w, json_add(w, root, "not_made", json_object_new_array()), health, scope);
    add_notes(w, json_add(w, root, "notes", json_object_new_array()), health, scope);

    json_object *devices = json_add(w, root, "devices", json_object_new_array());
    FOREACH_N (place, RECORDS(&health->history), RECORD_COUNT(&health->history))
        if ((*place)->facts && scope_has(scope, *place, NO_PORT))
            add_device(w, json_add(w, devices, NULL, json_object_new_object()), *place, scope);
}

json_object *unknown_verdict(enum cause cause, const char *reason)
{
    json_object *verdict = json_object_new_object();
    struct json_writer writer = {0};

    json_add_text(&writer, verdict, "status", status_name(STATUS_UNKNOWN));
    json_add_text(&writer, verdict, "summary", reason);
    json_add_text(&writer, verdict, "doubt", reason);
    json_add_text(&writer, verdict, "cause", cause_name(cause));
    json_add(&writer, verdict, "findings", json_object_new_array());
    return verdict;
}

/* While the node starts, the device may yet come. */
static json_object *refuse_target(const struct health *health, const char *target)
{
    bool may_come = health->verdict.doubt && health->verdict.doubt->cause == CAUSE_STARTING;
    char reason[SENTENCE_SIZE];

    snprintf(reason, sizeof(reason), UNKNOWN_TARGET, target);
    return unknown_verdict(may_come ? CAUSE_STARTING : CAUSE_ERROR, reason);
}

int health_render_json(const struct health *health, const char *target, struct buffer *out)
{
    AUTO_FREE char *device = target ? strdup(target) : NULL;
    const struct scope scope = {&health->history, device, device ? split_target(device) : NO_PORT};
    bool exists = !device || history_knows(&health->history, device, scope.port);
    CLEANUP(json_release) json_object *root = exists ? json_object_new_object() : refuse_target(health, target);
    struct json_writer writer = {.failed = target && !device};

    if (exists)
        add_verdict(&writer, root, health, &scope);
    return json_write(&writer, root, out);
}
