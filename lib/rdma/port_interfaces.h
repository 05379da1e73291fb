/* The network interfaces of an RDMA port, from sysfs, without taking the kernel's network lock. */
#pragma once

#include "lib/rdma/device_data.h"

/*
 * The interfaces through which an Ethernet port reaches its cables: one, or the members of a bond that the port spans.
 * `netdev` is the kernel's name for the port's interface, and may be empty. None on failure.
 */
int port_find_physical_interfaces(struct port *port, const char *netdev, struct interfaces *ret);
/* An InfiniBand port's IPoIB interface and those of its partitions, as many as fit. */
int port_find_ipoib_interfaces(struct port *port, struct interfaces *ret);
/* Appends `netdev` and the bonds and VLANs above the interfaces, as many as fit. */
void interfaces_add_stacked(const struct tree *sys, const char *netdev, struct interfaces *interfaces);

/* Whether the interface is hardware, no virtual function, and not another RDMA port's. */
bool port_reports_hardware_of(struct port *port, const struct interface *interface);

enum interface_place {
    INTERFACE_HERE, /* or nothing says otherwise */
    INTERFACE_SWITCHED_OFF,
    INTERFACE_ELSEWHERE, /* in another network namespace, such as a pod's */
};

bool device_interface_is_elsewhere(struct device *device);
/* Of an Ethernet port. `netdev` is as above. */
enum interface_place port_find_interface_place(struct port *port, const char *netdev);
