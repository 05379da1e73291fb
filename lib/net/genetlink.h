/* Single requests over generic netlink, which ethtool and devlink use. */
#pragma once

#include <stdatomic.h>

#include "lib/rdma/nldev.h"

struct genetlink_family {
    const char *name;
    uint8_t version;
    atomic_int number; /* 0 until it is known, and negative if the kernel lacks the family */
};

struct genetlink_request {
    _Alignas(struct nlmsghdr) char bytes[NLDEV_REQUEST_SIZE];
};

/* Returns the message, to which the caller adds attributes. */
struct nlmsghdr *genetlink_begin(struct genetlink_request *request, const struct genetlink_family *family,
                                 uint8_t command);

/* Calls `handle` for the reply. Blocks for as long as the driver does. -EOPNOTSUPP if the kernel lacks the family. */
int genetlink_ask(struct genetlink_family *family, struct nlmsghdr *message, nldev_handler *handle, void *data);
