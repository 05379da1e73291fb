/* The little that mlx5's IPoIB interface tells of the physical layer, for ports whose registers cannot be asked. */
#include "collectors/physical.h"
#include "lib/net/ethtool.h"

static uint64_t is_needed(struct collection *c, UNUSED struct port *port)
{
    return c->polled && c->polled->registers.access == REGISTERS_CLOSED;
}

static void collect_port(struct collection *c, struct port *port)
{
    struct interfaces interfaces;

    if (!is_needed(c, port) || !got_optional(c, port_find_ipoib_interfaces(port, &interfaces), "the interfaces"))
        return;

    port_status_from_firmware(port);
    device_end_poll(port->device);

    double rate = port_is_up(&c->polled->status) ? c->polled->rate.bytes_per_second : 0;
    /* Of a port's interfaces, those of its partitions have no statistics. */
    FOREACH_N (interface, interfaces.items, interfaces.count) {
        const struct ethernet_driver *driver = NULL;
        struct statistics statistics = {0};

        if (ethtool_identify(&c->host->sys, interface->name, &driver) < 0 || !driver)
            continue;
        if (!got(c, ethtool_read_statistics(interface->name, driver, &statistics), "the statistics"))
            return;
        statistics_drop_untrue(&statistics, driver, false);
        emit_interface_signal(c, interface, &statistics, rate, c->port_state);
        return;
    }
}

/* One reading costs 18 firmware commands. */
static const struct collector_part parts[] = {
    {PHY_ROWS(PHY_MODULE_EVENTS, PHY_WORST_LANE), .every = {5 * MINUTE, 5}, .sign = is_needed,
     .collect_port = collect_port},
};

const struct collector ipoib_collector = {
    .name = "ipoib",
    .help =
        "The raw errors and module events of phy, from the IPoIB interface of a port whose registers cannot be read",
    .scope = SCOPE_DEVICE_BACKGROUND,
    .interval = MINUTE,
    .port_state_size = sizeof(struct error_window),
    PARTS(parts),
};
