/*
 * A port's state and rate. On mlx5 each sysfs attribute costs five firmware commands, so a steady poll makes one query,
 * and the rest is read again only on a sign that the link changed, or slowly.
 *
 * Other vendors' Ethernet ports take the kernel's global network lock for each query, and an adapter that hangs may
 * hold it. Those are asked only when their interface shows a change. NVIDIA's are also asked every third poll.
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
/* The same without a stand-in. Call it before taking a lock that must not be held while firmware hangs. */
const struct port_status *port_status_from_firmware(struct port *port);
/* The same, even if the driver has been asked in this poll. */
const struct port_status *port_status_afresh(struct port *port);
/*
 * Before that first call, a caller who has seen the state by a cheaper way can offer it. If nothing has changed, the
 * driver is not asked in this poll.
 */
bool port_status_can_be_confirmed(const struct port *port);
void port_confirm_status(struct port *port, const struct port_status *seen);
bool port_is_up(const struct port_status *status);
bool lid_is_unicast(int lid);

/* Tells of a count that rises whenever the link drops, so that a flap between two polls is noticed. */
void port_note_link_downs(struct port *port, uint64_t count);

/* -ENOLINK while the link is down, when drivers make a rate up. */
int port_rate(struct port *port, struct port_rate *ret);

/* Makes the next call read it anew, unless this poll has done so. */
void port_forget_rate(struct port *port);

/* A kernel prints a speed that is newer than itself as SDR. The adapter's own word holds until the link changes. */
void port_note_true_speed(struct port *port, enum link_speed speed);

/* The number in "4: ACTIVE", or a negative errno. */
int parse_port_state(const char *text);
