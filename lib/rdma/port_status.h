/*
 * A port's state and rate. On mlx5 each sysfs attribute costs five firmware commands, so a steady poll makes one query,
 * and the rest is read again only on a sign that the link changed, or slowly.
 *
 * Other vendors' Ethernet ports take the kernel's global network lock for each query, and an adapter that hangs may
 * hold it. Those are asked only when their interface shows a change.
 */
#pragma once

#include "lib/rdma/device_data.h"
#include "lib/rdma/port_interfaces.h"

/* As the kernel names it; empty on failure. */
int port_read_link_layer(struct port *port, const char **ret);
enum link_layer link_layer_from_name(const char *name);
enum link_layer port_link_layer(struct port *port);

/* Asks the driver on the first call of a poll. */
const struct port_status *port_status(struct port *port);
bool port_is_up(const struct port_status *status);
bool lid_is_unicast(int lid);

/* Tells of a count that rises whenever the link drops, so that a flap between two polls is noticed. */
void port_note_link_downs(struct port *port, uint64_t count);

/* -ENOLINK while the link is down, when drivers make a rate up. */
int port_rate(struct port *port, struct port_rate *ret);

/* A kernel prints a speed that is newer than itself as SDR. The adapter's own word holds until the link changes. */
void port_note_true_speed(struct port *port, enum link_speed speed);

/* The number in "4: ACTIVE", or a negative errno. */
int parse_port_state(const char *text);
