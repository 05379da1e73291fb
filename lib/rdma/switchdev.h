/*
 * In switchdev mode an mlx5 device has a port for each port of its internal switch: the function's own, one for each
 * virtual function, and last the cable. A card with several planes has several such switches, one after another.
 */
#pragma once

#include "lib/rdma/device_data.h"

/* Finds device->cables. It takes the kernel's network lock, and so looks only when ports or uplinks have changed. */
void device_follow_cables(struct device *device);

/* Whether the port is on the inside of such a switch. It has no cable, and goes down with its virtual machine. */
bool port_is_representor(const struct port *port);

/* Whether its standard counters are another port's over again: all show the traffic of the function. */
bool port_repeats_counters(const struct port *port);

/* The interface of the cable at this port, or "". */
const char *port_uplink(const struct port *port);
/* The port whose cable has this interface, or 0. */
int device_port_of_uplink(const struct device *device, const char *interface);
