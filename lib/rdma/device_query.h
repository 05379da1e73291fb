/* Questions to RDMA netlink about one device. */
#pragma once

#include "lib/rdma/device_data.h"

/* A sub-device, such as the SMI device of a planarized adapter, shows its parent's counters a second time. */
bool device_is_subdevice(struct device *device);

/* Asks RDMA netlink about this device; `port` may be NLDEV_ANY. -ENOSYS where netlink cannot be used for it. */
int device_query(struct device *device, unsigned command, bool dump, uint32_t port, nldev_handler *handle, void *data);

/* Lets go of all that would block a driver restart. */
void device_end_poll(struct device *device);
