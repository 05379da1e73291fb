#include "daemon/health/bindings.h"

#include "lib/rdma/port_counters.h"

#define TAKER(name) static void name(void *target, UNUSED const struct block *block, const struct sample *sample)
#define LABEL(name) sample_label(block, sample, name)
#define NUMBER value_as_real(sample->value)

TAKER(take_number)
{
    *(double *)target = NUMBER;
}

TAKER(take_tally)
{
    *(struct tally *)target = (struct tally){NUMBER, sample->read_at};
}

TAKER(take_device_info)
{
    struct device_facts *device = target;

    device->driver = LABEL("driver");
    device->firmware = LABEL("firmware");
    device->board_id = LABEL("board_id");
    device->hca_type = LABEL("hca_type");
    device->node_guid = LABEL("node_guid");
    device->pci_address = LABEL("pci_address");
    device->is_virtual = LABEL("function") && !equal(LABEL("function"), "physical");
}

TAKER(take_port_info)
{
    struct port_facts *port = target;

    port->link_layer = LABEL("link_layer");
    port->speed = LABEL("speed");
    port->netdev = LABEL("netdev");
}

TAKER(take_capability)
{
    *(const char **)target = LABEL("enabled_speed");
}

TAKER(take_peer)
{
    struct port_facts *port = target;

    port->peer_guid = LABEL("peer_guid");
    port->peer_port = LABEL("peer_port");
    port->peer_description = LABEL("peer_description");
}

TAKER(take_saturation)
{
    static const enum port_counter physical[] = {SYMBOL_ERRORS, LINK_RECOVERIES, LINK_DOWNED, RECEIVE_ERRORS,
                                                 LINK_INTEGRITY_ERRORS};
    struct port_facts *port = target;

    if (NUMBER == 0)
        return;
    FOREACH (counter, physical) {
        const char *name = port_counter_files[*counter].name;

        if (!same_text(LABEL("counter"), name))
            continue;
        port->link_downed_saturated |= *counter == LINK_DOWNED;
        if (!port->saturated_counter)
            port->saturated_counter = name;
    }
}

TAKER(take_bond_member)
{
    struct port_facts *port = target;

    port->bond = LABEL("bond");
    port->bond_members++;
    if (NUMBER == 0 && port->bond_members_down++ == 0)
        port->bond_member_down = LABEL("member");
}

TAKER(take_pause)
{
    const char *priority = LABEL("priority");
    bool is_one = priority && *priority >= '0' && *priority <= '7';

    take_tally((struct tally *)target + (is_one ? *priority - '0' : PAUSE_WHOLE_LINK), block, sample);
}

TAKER(take_pcie_errors)
{
    if (same_text(LABEL("severity"), "nonfatal"))
        take_tally((struct tally *)target + PCIE_NONFATAL, block, sample);
    else if (same_text(LABEL("severity"), "fatal"))
        take_tally((struct tally *)target + PCIE_FATAL, block, sample);
}

/* NULL once there are too many. */
static struct sensor_facts *find_sensor(struct device_facts *device, const char *name)
{
    FOREACH_N (sensor, device->sensors, device->sensor_count)
        if (same_text(name, sensor->name))
            return sensor;
    if (!name || device->sensor_count == MAX_SENSORS)
        return NULL;
    device->sensors[device->sensor_count] = (struct sensor_facts){name, NAN, NAN};
    return &device->sensors[device->sensor_count++];
}

TAKER(take_temperature)
{
    struct sensor_facts *sensor = find_sensor(target, LABEL("sensor"));

    if (sensor)
        sensor->celsius = NUMBER;
}

TAKER(take_critical_temperature)
{
    struct sensor_facts *sensor = find_sensor(target, LABEL("sensor"));

    if (sensor)
        sensor->critical = NUMBER;
}

TAKER(take_driver)
{
    struct facts *facts = target;

    facts->driver_stack = LABEL("stack");
    facts->driver_version = LABEL("version");
}

TAKER(take_installed)
{
    *(const char **)target = LABEL("ofed_version");
}

TAKER(take_service)
{
    struct facts *facts = target;

    if (NUMBER != 0 && same_text(LABEL("unit"), "openibd.service"))
        facts->openibd_state = LABEL("state");
    if (NUMBER != 0 && same_text(LABEL("unit"), "slurmd.service"))
        facts->slurmd_state = LABEL("state");
}

TAKER(take_memlock)
{
    if (same_text(LABEL("unit"), "slurmd.service"))
        take_number(target, block, sample);
}

TAKER(take_bare_function)
{
    const struct bare_function function = {LABEL("pci_address"), LABEL("driver")};

    if (function.pci_address)
        buffer_add(target, &function, sizeof(function));
}

#define PORT(take, member) PER_PORT, take, offsetof(struct port_facts, member)
#define DEVICE(take, member) PER_DEVICE, take, offsetof(struct device_facts, member)
#define NODE(take, member) PER_NODE, take, offsetof(struct facts, member)

const struct binding bindings[] = {
    {"hca_device_info",
     PER_DEVICE,
     take_device_info,
     0,
     {"driver", "firmware", "board_id", "hca_type", "node_guid", "pci_address", "function"}},
    {"hca_pcie_lanes", DEVICE(take_number, pcie_lanes)},
    {"hca_pcie_max_lanes", DEVICE(take_number, pcie_max_lanes)},
    {"hca_pcie_path_rate_bytes_per_second", DEVICE(take_number, pcie_path_rate)},
    {"hca_pcie_path_max_rate_bytes_per_second", DEVICE(take_number, pcie_path_max_rate)},
    {"hca_pcie_errors_total", DEVICE(take_pcie_errors, pcie_errors), {"severity"}},
    {"hca_device_temperature_celsius", PER_DEVICE, take_temperature, 0, {"sensor"}},
    {"hca_device_temperature_critical_celsius", PER_DEVICE, take_critical_temperature, 0, {"sensor"}},
    {"hca_device_registerable_memory_bytes", DEVICE(take_number, registerable_memory)},

    {"hca_port_info", PER_PORT, take_port_info, 0, {"link_layer", "speed", "netdev"}},
    {"hca_port_state", PORT(take_number, state)},
    {"hca_port_physical_state", PORT(take_number, physical_state)},
    {"hca_port_lanes", PORT(take_number, lanes)},
    {"hca_port_rate_bytes_per_second", PORT(take_number, rate)},
    {"hca_port_best_rate_bytes_per_second", PORT(take_number, best_rate)},
    {"hca_port_best_lanes", PORT(take_number, best_lanes)},
    {"hca_port_enabled_rate_bytes_per_second", PORT(take_number, enabled_rate)},
    {"hca_port_enabled_lanes", PORT(take_number, enabled_lanes)},
    {"hca_port_capability_info", PORT(take_capability, enabled_speed), {"enabled_speed"}},
    {"hca_port_peer_info", PER_PORT, take_peer, 0, {"peer_guid", "peer_port", "peer_description"}},
    {"hca_port_receive_bytes_total", PORT(take_tally, received_bytes)},
    {"hca_port_transmit_bytes_total", PORT(take_tally, transmitted_bytes)},
    {"hca_port_link_downed_total", PORT(take_tally, link_downed)},
    {"hca_port_carrier_losses_total", PORT(take_tally, carrier_losses)},
    {"hca_port_ethernet_link_downs_total", PORT(take_tally, physical_drops)},
    {"hca_port_symbol_errors_total", PORT(take_tally, errors[ERROR_SYMBOL])},
    {"hca_port_fec_uncorrectable_blocks_total", PORT(take_tally, errors[ERROR_FEC])},
    {"hca_port_ethernet_symbol_errors_total", PORT(take_tally, errors[ERROR_ETHERNET_SYMBOL])},
    {"hca_port_ethernet_fec_uncorrectable_blocks_total", PORT(take_tally, errors[ERROR_ETHERNET_FEC])},
    {"hca_port_receive_errors_total", PORT(take_tally, errors[ERROR_RECEIVE])},
    {"hca_port_ethernet_crc_errors_total", PORT(take_tally, errors[ERROR_CRC])},
    {"hca_port_link_error_recoveries_total", PORT(take_tally, errors[ERROR_RECOVERY])},
    {"hca_port_local_link_integrity_errors_total", PORT(take_tally, errors[ERROR_INTEGRITY])},
    {"hca_port_saturated", PER_PORT, take_saturation, 0, {"counter"}},
    {"hca_port_bond_member_up", PER_PORT, take_bond_member, 0, {"bond", "member"}},
    {"hca_port_pause_received_seconds_total", PORT(take_pause, paused[PAUSE_RECEIVED]), {"priority"}},
    {"hca_port_pause_transmitted_seconds_total", PORT(take_pause, paused[PAUSE_SENT]), {"priority"}},
    {"hca_probe_bandwidth_bytes_per_second", PORT(take_number, probe_bandwidth)},
    {"hca_probe_ceiling_bytes_per_second", PORT(take_number, probe_ceiling)},
    {"hca_probe_timestamp_seconds", PORT(take_number, probe_time)},

    {"hca_node_memory_bytes", NODE(take_number, memory)},
    {"hca_driver_info", PER_NODE, take_driver, 0, {"stack", "version"}},
    {"hca_driver_installed_info", NODE(take_installed, installed_ofed_version), {"ofed_version"}},
    {"hca_driver_ofed_modules_available", NODE(take_number, ofed_modules_available)},
    {"hca_pci_function_without_device", NODE(take_bare_function, bare_functions), {"pci_address", "driver"}},
    {"hca_service_state", PER_NODE, take_service, 0, {"unit", "state"}},
    {"hca_service_memlock_limit_bytes", NODE(take_memlock, slurmd_memlock), {"unit"}},
};
const size_t binding_count = LENGTH(bindings);

void bindings_blank(void *structure, enum metric_subject subject)
{
    FOREACH (binding, bindings) {
        void *target = (char *)structure + binding->offset;
        size_t tallies = binding->take == take_pause         ? PAUSE_CLASSES
                         : binding->take == take_pcie_errors ? PCIE_SEVERITIES
                                                             : binding->take == take_tally;

        if (binding->subject != subject)
            continue;
        if (binding->take == take_number || binding->take == take_memlock)
            *(double *)target = NAN;
        FOREACH_N (tally, (struct tally *)target, tallies)
            tally->total = NAN;
    }
}
