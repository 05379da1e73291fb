/* The counters that a driver offers in hw_counters, for a port or a whole device. */
#pragma once

#include "lib/rdma/device_data.h"

int driver_counters_init(struct driver_counters *set, struct folder *parent);
void driver_counters_done(struct driver_counters *set);

/* Each reads the whole set on its first call of a poll. A driver without counters gives an empty one. */
int port_read_driver_counters(struct port *port);
int device_read_driver_counters(struct device *device);

struct driver_counter *driver_counter_find(struct driver_counters *set, const char *name);

/* Call before each read of a walk through hw_counters; `started` begins as 0. */
void keep_counter_cache_warm(struct folder *files, usec_t *started);

/* A sysfs mounted in another network namespace shows a copy of each device, whose ports have no counters of either
 * kind. */
bool device_is_surely_no_copy(struct device *device);
