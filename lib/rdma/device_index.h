/* Finds a device's index in RDMA netlink, which cannot be asked by name. Any thread may call it. */
#pragma once

#include "lib/rdma/nldev.h"

struct device_listing {
    uint32_t index;
    bool is_subdevice;
};

/* -ENODEV if netlink does not list it. */
int device_index_find(struct nldev *netlink, const char *name, struct device_listing *ret);
