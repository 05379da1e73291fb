#include "daemon/health/facts.h"

#include "lib/util/real.h"

USES_FAMILIES(hca_device_info, fact_device_is_virtual, hca_device_role_info, fact_device_pci_id, fact_device_planes);
USES_FAMILIES(hca_port_info, hca_port_state, hca_port_physical_state, hca_port_lanes, hca_port_rate_bytes_per_second,
              fact_port_link_layer, fact_port_speed, hca_port_best_rate_bytes_per_second, hca_port_peer_info);
USES_FAMILIES(hca_port_receive_bytes_total, hca_port_transmit_bytes_total, hca_port_link_downed_total,
              hca_port_carrier_losses_total, hca_port_bond_member_up, fact_port_interface_place);
USES_FAMILIES(hca_port_symbol_errors_total, hca_port_fec_uncorrectable_blocks_total,
              hca_port_ethernet_symbol_errors_total, hca_port_ethernet_fec_uncorrectable_blocks_total,
              hca_port_receive_errors_total, hca_port_ethernet_crc_errors_total, hca_port_link_error_recoveries_total,
              hca_port_local_link_integrity_errors_total);

const family_pointer *const link_error_families[LINK_ERROR_KINDS] = {
    [ERROR_SYMBOL] = &hca_port_symbol_errors_total,
    [ERROR_FEC] = &hca_port_fec_uncorrectable_blocks_total,
    [ERROR_ETHERNET_SYMBOL] = &hca_port_ethernet_symbol_errors_total,
    [ERROR_ETHERNET_FEC] = &hca_port_ethernet_fec_uncorrectable_blocks_total,
    [ERROR_RECEIVE] = &hca_port_receive_errors_total,
    [ERROR_CRC] = &hca_port_ethernet_crc_errors_total,
    [ERROR_RECOVERY] = &hca_port_link_error_recoveries_total,
    [ERROR_INTEGRITY] = &hca_port_local_link_integrity_errors_total,
};

collector_set collectors_of_facts(void)
{
    return collector_of(hca_device_info) | collector_of(hca_port_state) | collector_of(hca_port_peer_info) |
           collector_of(hca_port_link_downed_total) | collector_of(hca_port_carrier_losses_total);
}

struct port_facts *facts_port(const struct device_facts *device, int number)
{
    if (!device)
        return NULL;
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

    if (port || !buffer_add(&facts->port_storage, &(struct port_facts){number}, sizeof(*port)))
        return port;
    device->ports = BUFFER_ITEMS(&facts->port_storage, struct port_facts) +
                    BUFFER_COUNT(&facts->port_storage, struct port_facts) - ++device->port_count;
    return &device->ports[device->port_count - 1];
}

static const struct sample *end_of_span(const struct block *block, const struct sample *first)
{
    const struct sample *end = first;

    while (end < block->samples + block->count && end->port == first->port)
        end++;
    return end;
}

#define EACH_SPAN(first, block)                                                                                        \
    for (const struct sample *(first) = (block)->samples; (first) < (block)->samples + (block)->count;                 \
         (first) = end_of_span(block, first))

/* Spans point at each other, so their storage must not move once the first is made. */
static int reserve_spans(struct facts *facts, const struct view *view)
{
    size_t count = 0;

    FOREACH_N (report, view->reports, view->count) {
        if (!report->block)
            continue;
        EACH_SPAN (first, report->block)
            count++;
    }
    return buffer_reserve(&facts->span_storage, count * sizeof(struct span)) ? 0 : -ENOMEM;
}

static void add_span(struct facts *facts, struct evidence *evidence, struct span span)
{
    struct span *added = (struct span *)(void *)(facts->span_storage.data + facts->span_storage.size);

    *added = span;
    facts->span_storage.size += sizeof(span);
    *(evidence->last ? &evidence->last->next : &evidence->first) = added;
    evidence->last = added;
}

static void take_report(struct facts *facts, struct device_facts *device, const struct report *report, instant offset)
{
    struct evidence *whole = device ? &device->evidence : &facts->evidence;

    if (whole->report_count++ == 0)
        whole->reports = report;
    if (!report->block)
        return;
    EACH_SPAN (first, report->block) {
        struct port_facts *port =
            device && first->port != NO_PORT ? find_or_add_port(facts, device, first->port) : NULL;

        add_span(facts, port ? &port->evidence : whole,
                 (struct span){report, first, end_of_span(report->block, first), offset});
    }
}

static struct device_facts *add_device(struct facts *facts, const char *name)
{
    CLEANUP(buffer_done) struct buffer clean = {0};
    struct device_facts device = {.instance = name};

    text_add_label(&clean, name);
    device.name = clean.failed ? NULL : strdup(buffer_text(&clean));
    if (!device.name || !buffer_add(&facts->device_storage, &device, sizeof(device))) {
        free(device.name);
        return NULL;
    }
    facts->devices = BUFFER_ITEMS(&facts->device_storage, struct device_facts);
    return &facts->devices[facts->device_count++];
}

static int take_reports(struct facts *facts, const struct view *view, instant offset)
{
    struct device_facts *device = NULL;

    FOREACH_N (report, view->reports, view->count) {
        if (report->device && (!device || !equal(report->device, device->instance)) &&
            !(device = add_device(facts, report->device)))
            return -ENOMEM;
        take_report(facts, report->device ? device : NULL, report, offset);
    }
    return facts->port_storage.failed ? -ENOMEM : 0;
}

static void describe_port(struct port_facts *port)
{
    const struct evidence *evidence = &port->evidence;
    struct fact info = find_fact(evidence, hca_port_info), peer = find_fact(evidence, hca_port_peer_info);
    double layer = find_fact(evidence, fact_port_link_layer).value, speed = find_fact(evidence, fact_port_speed).value;

    port->layer = is_known(layer) ? (enum link_layer)layer : LAYER_UNKNOWN;
    port->speed = is_known(speed) ? (enum link_speed)speed : SPEED_UNKNOWN;
    port->link_layer = fact_label(info, "link_layer");
    port->netdev = fact_label(info, "netdev");
    port->state = find_fact(evidence, hca_port_state).value;
    port->physical_state = find_fact(evidence, hca_port_physical_state).value;
    port->lanes = find_fact(evidence, hca_port_lanes).value;
    port->rate = find_fact(evidence, hca_port_rate_bytes_per_second).value;
    port->best_rate = find_fact(evidence, hca_port_best_rate_bytes_per_second).value;
    port->peer_guid = fact_label(peer, "peer_guid");
    port->peer_port = fact_label(peer, "peer_port");
    port->peer_description = fact_label(peer, "peer_description");
    port->interface_place =
        (enum interface_place)larger(INTERFACE_HERE, find_fact(evidence, fact_port_interface_place).value);

    port->received_bytes = find_fact(evidence, hca_port_receive_bytes_total);
    port->transmitted_bytes = find_fact(evidence, hca_port_transmit_bytes_total);
    port->drops =
        find_fact(evidence, port->layer == LAYER_ETHERNET ? hca_port_carrier_losses_total : hca_port_link_downed_total);
    for (enum link_error kind = 0; kind < LINK_ERROR_KINDS; kind++)
        port->errors[kind] = find_fact(evidence, *link_error_families[kind]);
    EACH_FACT (member, evidence, hca_port_bond_member_up) {
        port->bond_members++;
        port->bond_members_down += member.value == 0;
    }
}

/* Asking for a port's state reaches the firmware on every poll, and needs no privilege. */
static void take_outcome(struct device_facts *device, const struct report *report)
{
    if (report->stalled && collectors[report->collector]->scope == SCOPE_DEVICE) {
        device->hangs = true;
        device->answers = device->fails = device->is_stale = false;
    } else if (report_covers(report, hca_port_state)) {
        device->is_stale = !report->block;
        device->fails = report->block && report->outcome.failed;
        device->answers = !report->outcome.failed;
        device->problem = device->fails ? if_known(report->block->problem) : NULL;
    }
}

static void describe_device(struct device_facts *device)
{
    struct fact info = find_fact(&device->evidence, hca_device_info);

    device->driver = fact_label(info, "driver");
    device->firmware = fact_label(info, "firmware");
    device->board_id = fact_label(info, "board_id");
    device->hca_type = fact_label(info, "hca_type");
    device->node_guid = fact_label(info, "node_guid");
    device->pci_address = fact_label(info, "pci_address");
    device->is_virtual = find_fact(&device->evidence, fact_device_is_virtual).value > 0;
    device->traits = vendor_find(device->driver, device->name, device->hca_type);
    device->role = (enum role)find_fact(&device->evidence, hca_device_role_info).key;
    device->pci_id = find_fact(&device->evidence, fact_device_pci_id).value;
    device->planes = (unsigned)larger(0, find_fact(&device->evidence, fact_device_planes).value);
    FOREACH_N (report, device->evidence.reports, device->evidence.report_count)
        take_outcome(device, report);
    FOREACH_N (port, device->ports, device->port_count) {
        port->evidence.reports = device->evidence.reports;
        port->evidence.report_count = device->evidence.report_count;
        describe_port(port);
    }
}

/* Keeps its memory for the next view, unless far more than the last one needed. */
static struct buffer emptied(struct buffer buffer)
{
    if (buffer.size < buffer.capacity / 8)
        buffer_done(&buffer);
    return (struct buffer){.data = buffer.data, .capacity = buffer.capacity};
}

static void empty(struct facts *facts)
{
    FOREACH_N (device, facts->devices, facts->device_count)
        free(device->name);
    *facts = (struct facts){
        .device_storage = emptied(facts->device_storage),
        .port_storage = emptied(facts->port_storage),
        .span_storage = emptied(facts->span_storage),
    };
}

int facts_gather(struct facts *facts, const struct view *view, instant boot_offset)
{
    size_t first_port = 0;

    empty(facts);
    if (reserve_spans(facts, view) < 0 || take_reports(facts, view, boot_offset) < 0) {
        empty(facts);
        return -ENOMEM;
    }
    facts->has_identities = view->enabled & collector_of(hca_device_info);
    facts->has_states = view->enabled & collector_of(hca_port_state);
    facts->is_complete = view->ready && view->listing_error == 0;
    FOREACH_N (device, facts->devices, facts->device_count) {
        /* The storage may have moved. */
        if (device->port_count > 0)
            device->ports = BUFFER_ITEMS(&facts->port_storage, struct port_facts) + first_port;
        first_port += device->port_count;
        describe_device(device);
    }
    return 0;
}

void facts_done(struct facts *facts)
{
    empty(facts);
    buffer_done(&facts->device_storage);
    buffer_done(&facts->port_storage);
    buffer_done(&facts->span_storage);
}

static int as_state(double state)
{
    return is_known(state) ? (int)state : -ENODATA;
}

bool port_has_link(const struct port_facts *port)
{
    return link_is_up(as_state(port->state), as_state(port->physical_state));
}

bool port_is_active(const struct port_facts *port)
{
    return state_is_active(as_state(port->state));
}

const char *port_state_name(const struct port_facts *port)
{
    static const char *const without_link[] = {
        [1] = "Sleep", [2] = "Polling", [3] = "Disabled", [4] = "Training", [6] = "Recovering"};

    if (port_is_active(port))
        return "Active";
    if (port->state == PORT_ARMED)
        return "Armed";
    if (port->state == PORT_INIT)
        return "Init";
    if (port_has_link(port))
        return "LinkUp";
    /* Ethernet ports read Disabled whenever they have no carrier. */
    for (size_t i = 0; i < LENGTH(without_link) && port->layer != LAYER_ETHERNET; i++)
        if (without_link[i] && port->physical_state == (double)i)
            return without_link[i];
    return is_known(port->state) ? "Down" : "Unknown";
}
