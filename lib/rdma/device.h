/* An RDMA device and its ports, as one worker sees them from poll to poll. */
#pragma once

#include "lib/rdma/device_query.h"
#include "lib/rdma/driver_counters.h"
#include "lib/rdma/port_status.h"
#include "lib/rdma/switchdev.h"

/* Touches no file. */
struct device *device_new(const struct host *host, const char *name);
void device_free(struct device *device);

/* Starts a poll: follows changes in the device's folder and list of ports. */
void device_begin_poll(struct device *device);

/* Makes the next poll find out anew all that is remembered about the device, apart from its counts. */
void device_forget(struct device *device);

/* Whether the last query of every port's state failed. */
bool device_is_failing(const struct device *device);

/* False for a dangling link, and for a device that is being removed. */
bool device_is_present(struct device *device);
/* Also false for a port on the inside of the adapter's own switch. */
bool port_is_present(struct port *port);
