#include "daemon/shell/ports.h"

#include <stdio.h>

USES_FAMILIES(hca_device_info, hca_port_info, hca_port_lid, hca_port_sm_lid, hca_port_interface_info,
              hca_port_peer_info, hca_port_module_info);
USES_FAMILIES(hca_device_gpu_info, hca_device_acs_redirect, hca_device_iommu_info, hca_driver_gpudirect_info);
USES_FAMILIES(hca_port_gid_index, hca_port_gid_info, fact_port_guid, hca_port_mtu_bytes, hca_port_partition_info,
              hca_port_qos_info);

/* A member that is one label of a port's family, or without a label its value. */
static const struct member {
    const char *key;
    const family_pointer *family;
    const char *label;
} port_members[] = {
    {"speed", &hca_port_info, "speed"},
    {"port_guid", &fact_port_guid, "guid"},
    {"lid", &hca_port_lid},
    {"sm_lid", &hca_port_sm_lid},
    {"address", &hca_port_gid_info, "address"},
    {"gid_index", &hca_port_gid_index},
    {"mtu", &hca_port_mtu_bytes},
    {"pfc", &hca_port_qos_info, "pfc"},
    {"trust", &hca_port_qos_info, "trust"},
};

collector_set collectors_of_ports(void)
{
    collector_set set = collector_of(hca_device_info) | collector_of(hca_port_peer_info) |
                        collector_of(hca_port_interface_info) | collector_of(hca_device_gpu_info) |
                        collector_of(hca_port_module_info) | COLLECTOR_BIT(collector_index("phy"));

    FOREACH (member, port_members)
        set |= collector_of(*member->family);
    return set;
}

/* The GPUs are found once for the node, so those facts are the node's, and name their device. */
static bool is_about(struct fact fact, const struct device_facts *device)
{
    return same_text(sample_device(fact.span->report->block, fact.sample), device->name);
}

/* Makes the list if this is its first item. */
static json_object *list_in(struct json_writer *writer, json_object *parent, const char *key)
{
    json_object *list = json_member(parent, key, json_type_array);

    return list ? list : json_add(writer, parent, key, json_object_new_array());
}

static void add_place(struct json_writer *writer, json_object *row, const struct facts *facts,
                      const struct device_facts *device)
{
    EACH_FACT (fact, &facts->evidence, NULL) {
        const struct family *family = fact.sample->family;

        if (!is_about(fact, device))
            continue;
        if (family == hca_device_gpu_info) {
            json_add_text(writer, list_in(writer, row, "gpus"), NULL, fact_label(fact, "gpu_pci_address"));
            json_add_text(writer, row, "gpu_distance", fact_label(fact, "distance"));
        } else if (family == hca_device_iommu_info) {
            json_add_text(writer, row, "iommu", fact_label(fact, "mode"));
        } else if (family == hca_device_acs_redirect) {
            json_object *bridges = list_in(writer, row, "acs_redirects");

            if (fact.value > 0)
                json_add_text(writer, bridges, NULL, fact_label(fact, "bridge_pci_address"));
        }
    }
}

static void add_adapter(struct json_writer *writer, json_object *row, const struct device_facts *device)
{
    static const char *const labels[] = {"driver", "firmware", "board_id", "function", "node_guid", "pci_address"};
    struct fact info = find_fact(&device->evidence, hca_device_info);
    uint64_t node;

    FOREACH (label, labels)
        json_add_text(writer, row, *label, fact_label(info, *label));
    if (fact_label(info, "numa_node") && text_to_u64(fact_label(info, "numa_node"), &node) == 0)
        json_add_number(writer, row, "numa_node", (double)node);
}

static void add_interfaces(struct json_writer *writer, json_object *row, const struct port_facts *port)
{
    if (port->netdev)
        json_add_text(writer, list_in(writer, row, "interfaces"), NULL, port->netdev);
    EACH_FACT (interface, &port->evidence, hca_port_interface_info)
        if (!same_text(fact_label(interface, "interface"), port->netdev))
            json_add_text(writer, list_in(writer, row, "interfaces"), NULL, fact_label(interface, "interface"));
}

static void add_cables(struct json_writer *writer, json_object *row, const struct port_facts *port)
{
    static const char *const labels[] = {"vendor", "part", "serial", "type"};

    EACH_FACT (module, &port->evidence, hca_port_module_info) {
        json_object *cable = json_add(writer, list_in(writer, row, "cables"), NULL, json_object_new_object());

        FOREACH (label, labels)
            json_add_text(writer, cable, *label, fact_label(module, *label));
    }
}

static void add_port(struct json_writer *writer, json_object *row, const struct port_facts *port)
{
    json_add_number(writer, row, "port", port->number);
    json_add_text(writer, row, "state", port_state_name(port));
    json_add_text(writer, row, "link_layer", port->link_layer);
    json_add_number(writer, row, "lanes", port->lanes);
    json_add_number(writer, row, "rate_bytes_per_second", port->rate);
    add_interfaces(writer, row, port);
    FOREACH (member, port_members) {
        struct fact fact = find_fact(&port->evidence, *member->family);

        if (member->label)
            json_add_text(writer, row, member->key, fact_label(fact, member->label));
        else
            json_add_number(writer, row, member->key, fact.value);
    }
    EACH_FACT (partition, &port->evidence, hca_port_partition_info) {
        char key[sizeof("0xffffffff")];

        snprintf(key, sizeof(key), "0x%04x", (unsigned)partition.key);
        json_add_text(writer, list_in(writer, row, "pkeys"), NULL, key);
    }
    json_add_text(writer, row, "peer_description", port->peer_description);
    json_add_text(writer, row, "peer_guid", port->peer_guid);
    json_add_text(writer, row, "peer_port", port->peer_port);
    add_cables(writer, row, port);
}

json_object *ports_describe(const struct facts *facts, bool is_recording)
{
    CLEANUP(json_release) json_object *listing = json_object_new_object();
    struct json_writer writer = {0};
    json_object *rows = list_in(&writer, listing, "ports"), *methods = list_in(&writer, listing, "gpudirect");

    FOREACH_N (device, facts->devices, facts->device_count)
        /* One that hangs shows no port, and must not go unmentioned. */
        for (size_t i = 0; i < MAX(device->port_count, 1); i++) {
            json_object *row = json_add(&writer, rows, NULL, json_object_new_object());

            json_add_text(&writer, row, "device", device->name);
            if (i < device->port_count)
                add_port(&writer, row, &device->ports[i]);
            else
                json_add_text(&writer, row, "state", "Unknown");
            add_adapter(&writer, row, device);
            add_place(&writer, row, facts, device);
        }
    EACH_FACT (way, &facts->evidence, hca_driver_gpudirect_info)
        json_add_text(&writer, methods, NULL, fact_label(way, "method"));
    json_add_flag(&writer, listing, "complete", facts->is_complete);
    json_add_flag(&writer, listing, "recording", is_recording);
    return writer.failed ? NULL : TAKE(listing);
}
