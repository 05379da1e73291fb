#include "daemon/health/facts.h"

#include "daemon/health/bindings.h"

/* Made once, so that no sample costs a comparison of names. */
static struct {
    bool ready;
    /* For each collector, by the place of a family in its table; NULL if no check reads any. */
    const struct binding **bindings[MOST_COLLECTORS];
    collector_set of_identity, of_state, of_bare_functions;
    struct device_facts blank_device;
    struct port_facts blank_port;
} lookup;

collector_set collectors_with(const char *name)
{
    collector_set found = 0;

    for (size_t i = 0; i < collector_count; i++)
        FOREACH_N (family, collectors[i]->families, collectors[i]->family_count)
            if (family->name && equal(family->name, name))
                found |= COLLECTOR_BIT(i);
    return found;
}

collector_set collectors_of_facts(void)
{
    collector_set found = 0;

    FOREACH_N (binding, bindings, binding_count)
        found |= collectors_with(binding->family);
    return found;
}

static int bind_collector(const struct collector *collector, const struct binding ***table)
{
    for (size_t i = 0; i < collector->family_count; i++)
        FOREACH_N (binding, bindings, binding_count) {
            const struct family *family = &collector->families[i];

            if (!family->name || family->subject != binding->subject || !equal(family->name, binding->family))
                continue;
            if (!*table && !(*table = calloc(collector->family_count, sizeof(**table))))
                return -ENOMEM;
            (*table)[i] = binding;
        }
    return 0;
}

static int prepare_lookup(void)
{
    for (size_t i = 0; i < collector_count; i++)
        if (bind_collector(collectors[i], &lookup.bindings[i]) < 0)
            return -ENOMEM;
    lookup.of_identity = collectors_with("hca_device_info");
    lookup.of_state = collectors_with("hca_port_state");
    lookup.of_bare_functions = collectors_with("hca_pci_function_without_device");
    bindings_blank(&lookup.blank_device, PER_DEVICE);
    bindings_blank(&lookup.blank_port, PER_PORT);
    lookup.ready = true;
    return 0;
}

struct port_facts *facts_port(const struct device_facts *device, int number)
{
    if (number >= 1 && (size_t)number <= device->port_count && device->ports[number - 1].number == number)
        return &device->ports[number - 1];
    FOREACH_N (port, device->ports, device->port_count)
        if (port->number == number)
            return port;
    return NULL;
}

/* The device is the last so far, and its ports are the last in their storage. */
static struct port_facts *find_or_add_port(struct facts *facts, struct device_facts *device, int number)
{
    struct port_facts *port = facts_port(device, number);

    if (port || !buffer_add(&facts->port_storage, &lookup.blank_port, sizeof(lookup.blank_port)))
        return port;
    device->ports = BUFFER_ITEMS(&facts->port_storage, struct port_facts) +
                    BUFFER_COUNT(&facts->port_storage, struct port_facts) - ++device->port_count;
    port = &device->ports[device->port_count - 1];
    port->number = number;
    return port;
}

static void take_samples(struct facts *facts, struct device_facts *device, const struct report *report)
{
    const struct collector *collector = collectors[report->collector];
    const struct binding **table = lookup.bindings[report->collector];

    if (!table || !report->block)
        return;
    FOREACH_N (sample, report->block->samples, report->block->count) {
        /* A family that was made at run time lies outside the table. */
        size_t place = ((uintptr_t)sample->family - (uintptr_t)collector->families) / sizeof(struct family);
        const struct binding *binding = place < collector->family_count ? table[place] : NULL;

        if (!binding)
            continue;

        void *subject = binding->subject == PER_NODE                ? (void *)facts
                        : binding->subject == PER_DEVICE || !device ? (void *)device
                                                                    : find_or_add_port(facts, device, sample->port);
        if (subject)
            binding->take((char *)subject + binding->offset, report->block, sample);
    }
}

/* Asking for a port's state reaches the firmware on every poll, and needs no privilege. */
static void take_outcome(struct device_facts *device, const struct report *report)
{
    if (report->stalled && collectors[report->collector]->scope == SCOPE_DEVICE) {
        device->hangs = true;
        device->answers = device->fails = device->is_stale = false;
    } else if (lookup.of_state & COLLECTOR_BIT(report->collector)) {
        device->is_stale = !report->block;
        device->fails = report->block && report->outcome.failed;
        device->answers = !report->outcome.failed;
        device->problem = device->fails ? if_known(report->block->problem) : NULL;
    }
}

static struct device_facts *add_device(struct facts *facts, const char *name)
{
    struct device_facts device = lookup.blank_device;
    struct buffer clean = {0};

    text_add_clean(&clean, name);
    device.name = clean.failed ? NULL : strdup(buffer_text(&clean));
    device.instance = name;
    buffer_done(&clean);
    if (!device.name || !buffer_add(&facts->device_storage, &device, sizeof(device))) {
        free(device.name);
        return NULL;
    }
    facts->devices = BUFFER_ITEMS(&facts->device_storage, struct device_facts);
    return &facts->devices[facts->device_count++];
}

static void empty(struct facts *facts)
{
    FOREACH_N (device, facts->devices, facts->device_count)
        free(device->name);
    *facts = (struct facts){
        .bare_functions = {.data = facts->bare_functions.data, .capacity = facts->bare_functions.capacity},
        .device_storage = {.data = facts->device_storage.data, .capacity = facts->device_storage.capacity},
        .port_storage = {.data = facts->port_storage.data, .capacity = facts->port_storage.capacity},
    };
    bindings_blank(facts, PER_NODE);
}

static int take_reports(struct facts *facts, const struct view *view)
{
    struct device_facts *device = NULL;

    FOREACH_N (report, view->reports, view->count) {
        if (report->device && (!device || !equal(report->device, device->instance)) &&
            !(device = add_device(facts, report->device)))
            return -ENOMEM;
        if (report->device)
            take_outcome(device, report);
        if (report->block && lookup.of_bare_functions & COLLECTOR_BIT(report->collector))
            facts->bare_functions_stamp = report->outcome.expires_at;
        take_samples(facts, report->device ? device : NULL, report);
    }
    return facts->port_storage.failed || facts->bare_functions.failed ? -ENOMEM : 0;
}

int facts_gather(struct facts *facts, const struct view *view)
{
    int r = lookup.ready ? 0 : prepare_lookup();
    size_t first_port = 0;

    empty(facts);
    if (r < 0 || (r = take_reports(facts, view)) < 0) {
        empty(facts);
        return r;
    }
    facts->has_identities = view->enabled & lookup.of_identity;
    facts->has_states = view->enabled & lookup.of_state;
    /* The storage may have moved. */
    FOREACH_N (device, facts->devices, facts->device_count) {
        if (device->port_count > 0)
            device->ports = BUFFER_ITEMS(&facts->port_storage, struct port_facts) + first_port;
        first_port += device->port_count;
    }
    return 0;
}

void facts_done(struct facts *facts)
{
    empty(facts);
    buffer_done(&facts->bare_functions);
    buffer_done(&facts->device_storage);
    buffer_done(&facts->port_storage);
}

enum link_layer port_layer(const struct port_facts *port)
{
    return port->link_layer ? link_layer_from_name(port->link_layer) : LAYER_UNKNOWN;
}

const char *port_state_name(const struct port_facts *port)
{
    static const char *const without_link[] = {
        [1] = "Sleep", [2] = "Polling", [3] = "Disabled", [4] = "Training", [6] = "Recovering"};

    if (port_has_link(port))
        return port_is_active(port)        ? "Active"
               : port->state == PORT_ARMED ? "Armed"
               : port->state == PORT_INIT  ? "Init"
                                           : "LinkUp";
    /* Ethernet ports read Disabled whenever they have no carrier. */
    for (size_t i = 0; i < LENGTH(without_link) && port_layer(port) != LAYER_ETHERNET; i++)
        if (without_link[i] && port->physical_state == (double)i)
            return without_link[i];
    return is_known(port->state) ? "Down" : "Unknown";
}
