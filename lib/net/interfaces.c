#include "lib/net/interfaces.h"

#include <errno.h>

#include "lib/rdma/device.h"

int port_find_ethtool_interfaces(struct port *port, struct interfaces *ret)
{
    struct interfaces physical;

    ret->count = 0;
    if (!port->device->host->live || port->device->is_virtual || port_link_layer(port) != LAYER_ETHERNET)
        return 0;

    int r = port_find_physical_interfaces(port, port_status_from_firmware(port)->netdev, &physical);
    /* The caller may now wait minutes for the network lock, and must not pin ib_core meanwhile. */
    device_end_poll(port->device);
    FOREACH_N (interface, physical.items, physical.count)
        if (port_reports_hardware_of(port, interface))
            ret->items[ret->count++] = *interface;
    return r == -ENOENT ? 0 : r;
}
