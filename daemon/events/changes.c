/* Facts whose every change is an event. */
#include "daemon/events/observation.h"

USES_FAMILIES(hca_driver_info, hca_device_info, hca_port_info, hca_port_lid, hca_port_sm_lid, hca_port_module_info,
              hca_port_gid_index, hca_port_gid_info, fact_port_has_routable_gid, hca_port_mtu_bytes);

#define NONE "none"
#define LONGEST_VALUE 512

struct watched;

/* Appends the value, or nothing while it is unknown. The last known one then stands. */
typedef void describer(const struct observation *o, const struct watched *row, struct buffer *out);

struct watched {
    const char *key; /* `what` in the event, and its name in the saved file */
    const char *noun;
    enum metric_subject subject;
    enum event_kind kind;
    describer *describe;
    const family_pointer *family;
    const char *labels[3];
};

static struct fact fact_for(const struct observation *o, const struct family *family)
{
    if (o->port)
        return find_fact(&o->facts->evidence, family);
    return find_fact(o->device ? &o->device->facts->evidence : &o->health->facts.evidence, family);
}

static void as_number(const struct observation *o, const struct watched *row, struct buffer *out)
{
    double number = fact_for(o, *row->family).value;

    if (is_known(number) && port_is_active(o->facts))
        buffer_printf(out, "%d", (int)number);
}

/* A bond has a sample for each of its members. */
static void as_labels(const struct observation *o, const struct watched *row, struct buffer *out)
{
    for (struct fact fact = fact_for(o, *row->family); fact.sample; fact = next_fact(fact, *row->family)) {
        const char *joint = out->size > 0 ? " and " : "";

        FOREACH (name, row->labels) {
            const char *label = *name ? fact_label(fact, *name) : NULL;

            if (label) {
                buffer_add_text(out, joint);
                buffer_add_text(out, label);
                joint = " ";
            }
        }
    }
}

static void count_virtual_functions(const struct observation *o, UNUSED const struct watched *row, struct buffer *out)
{
    const struct facts *facts = &o->health->facts;
    size_t count = 0;

    FOREACH_N (device, facts->devices, facts->device_count)
        count += device->is_virtual;
    if (facts->is_complete)
        buffer_printf(out, "%zu", count);
}

static void describe_name(const struct observation *o, UNUSED const struct watched *row, struct buffer *out)
{
    buffer_add_text(out, o->device->name);
}

static void describe_rate(const struct observation *o, UNUSED const struct watched *row, struct buffer *out)
{
    const char *speed = link_speed_name(o->facts->speed);

    if (!is_known(o->facts->rate))
        return;
    buffer_add_text(out, BIT_RATE_TEXT(o->facts->rate));
    if (speed && is_known(o->facts->lanes))
        buffer_printf(out, " (%dX %s)", (int)o->facts->lanes, speed);
}

static void describe_manager(const struct observation *o, const struct watched *row, struct buffer *out)
{
    as_number(o, row, out);
    if (out->size == 0 && o->facts->layer == LAYER_INFINIBAND && port_is_active(o->facts) &&
        evidence_freshness(&o->facts->evidence, *row->family) == EVIDENCE_CURRENT)
        buffer_add_text(out, NONE);
}

static void describe_peer(const struct observation *o, UNUSED const struct watched *row, struct buffer *out)
{
    const struct port_facts *port = o->facts;

    if (!port->peer_port)
        return;
    if (port->peer_description)
        buffer_printf(out, "%s ", port->peer_description);
    buffer_printf(out, "port %s", port->peer_port);
    if (port->peer_guid)
        buffer_printf(out, " (%s)", port->peer_guid);
}

/* The address goes whenever the link does, which is no news of its own. */
static void describe_gid(const struct observation *o, const struct watched *row, struct buffer *out)
{
    const char *address = fact_label(fact_for(o, hca_port_gid_info), "address");
    double index = fact_for(o, hca_port_gid_index).value;

    if (address && is_known(index))
        buffer_printf(out, "%s at index %d", address, (int)index);
    else if (fact_for(o, *row->family).value == 0 && port_is_active(o->facts))
        buffer_add_text(out, NONE);
}

static const struct watched table[] = {
    {"driver", "driver", PER_NODE, EVENT_DRIVER, as_labels, &hca_driver_info, {"stack", "version"}},
    {"virtual_functions", "number of virtual functions", PER_NODE, EVENT_DEVICE_CHANGED, count_virtual_functions},
    {"name", "name", PER_DEVICE, EVENT_DEVICE_CHANGED, describe_name},
    {"pci_address", "PCI address", PER_DEVICE, EVENT_DEVICE_CHANGED, as_labels, &hca_device_info, {"pci_address"}},
    {"node_guid", "GUID", PER_DEVICE, EVENT_DEVICE_CHANGED, as_labels, &hca_device_info, {"node_guid"}},
    {"firmware", "firmware", PER_DEVICE, EVENT_FIRMWARE, as_labels, &hca_device_info, {"firmware"}},
    {"link_layer", "link layer", PER_PORT, EVENT_LINK_CHANGED, as_labels, &hca_port_info, {"link_layer"}},
    {"rate", "rate", PER_PORT, EVENT_LINK_CHANGED, describe_rate},
    {"lid", "LID", PER_PORT, EVENT_LINK_CHANGED, as_number, &hca_port_lid},
    {"sm_lid", "subnet manager's LID", PER_PORT, EVENT_LINK_CHANGED, describe_manager, &hca_port_sm_lid},
    {"peer", "peer", PER_PORT, EVENT_LINK_CHANGED, describe_peer},
    {"cable", "cable", PER_PORT, EVENT_LINK_CHANGED, as_labels, &hca_port_module_info, {"vendor", "part", "serial"}},
    {"gid", "routable GID", PER_PORT, EVENT_LINK_CHANGED, describe_gid, &fact_port_has_routable_gid},
    {"mtu", "MTU", PER_PORT, EVENT_LINK_CHANGED, as_number, &hca_port_mtu_bytes},
};

static void report_change(const struct observation *o, const struct watched *row, const struct seen_value *value,
                          const char *text)
{
    const char *since = o->observer->seen.has_rebooted ? " since before the reboot" : " since the daemon last ran";

    report_event(o,
                 (struct event){row->kind, equal(text, NONE) ? STATUS_WARNING : STATUS_HEALTHY,
                                .after = unwatched_since(o, value->is_old), .what = row->key, .from = value->text,
                                .to = text},
                 "%shas changed its %s from %s to %s%s.", o->device ? "" : "The node ", row->noun, value->text, text,
                 value->is_old ? since : "");
}

static void follow_value(const struct observation *o, const struct watched *row, struct buffer *values,
                         const char *text)
{
    struct seen_value *value = seen_find_value(values, row->key);

    if (!value) {
        o->observer->has_learnt |= seen_add_value(values, row->key, text) != NULL;
        return;
    }

    char *copy = equal(value->text, text) ? NULL : strdup(text);
    if (copy) {
        report_change(o, row, value, text);
        free(value->text);
        value->text = copy;
    }
    value->is_old = false;
}

void observe_changes(const struct observation *o)
{
    enum metric_subject subject = o->port ? PER_PORT : o->device ? PER_DEVICE : PER_NODE;
    struct buffer *values = o->port ? &o->port->values : o->device ? &o->device->values : &o->observer->seen.values;
    CLEANUP(buffer_done) struct buffer text = {0};

    FOREACH (row, table) {
        if (row->subject != subject)
            continue;
        text.size = 0;
        row->describe(o, row, &text);
        if (text.size > 0 && text.size < LONGEST_VALUE && !text.failed)
            follow_value(o, row, values, buffer_text(&text));
    }
}
