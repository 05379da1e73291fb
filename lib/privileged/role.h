/* What a device is for. */
#pragma once

#include "lib/rdma/device.h"

/*
 * Brings device->role up to date, and returns it. The first call may read the card's vital product data, which is slow.
 * A device keeps any role but ROLE_FABRIC for good, since Azure releases a function before it takes it away.
 */
enum role device_follow_role(struct device *device);
