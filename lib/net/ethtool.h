/*
 * Asks an interface's driver through ethtool's ioctl. Every call waits for the kernel's global network lock, which any
 * adapter that hangs may be holding, so none belongs in a device's poll.
 */
#pragma once

#include "lib/net/interfaces.h"
#include "lib/net/statistics.h"

/* mlx5 with 256 channels and eight traffic classes has about a quarter of this. */
#define MAX_ETHTOOL_STATISTICS 262144

/*
 * Checks that the name means the same hardware in our network namespace as in sysfs; -ENODEV if not. The driver is NULL
 * if it has no statistics that we know.
 */
int ethtool_identify(const struct tree *sys, const char *interface, const struct ethernet_driver **ret_driver);

/* Bytes per second. -ENOLINK while there is no link. */
int ethtool_read_speed(const char *interface, double *ret);

/* Adds to `statistics`. -EAGAIN if their list keeps changing. */
int ethtool_read_statistics(const char *interface, const struct ethernet_driver *driver, struct statistics *statistics);
