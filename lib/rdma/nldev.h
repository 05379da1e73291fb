/*
 * Queries over RDMA netlink. An open socket pins ib_core, so none outlives a poll. ethtool's netlink is framed in the
 * same way, and borrows the parsing and the exchange.
 */
#pragma once

#include <libmnl/libmnl.h>
#include <rdma/rdma_netlink.h>

#include "lib/util/base.h"

/* Newer than the headers of Debian 12 and RHEL 9. */
#define NLDEV_ATTR_PARENT_NAME 100

#define NLDEV_ANY UINT32_MAX
#define NLDEV_ATTRIBUTE_LIMIT 144

/* The attributes of a message or nest, by type. Types that we do not know are skipped. */
struct nldev_fields {
    const struct nlattr *by_type[NLDEV_ATTRIBUTE_LIMIT];
    /* All of them, for a type that repeats. */
    const void *payload;
    size_t size;
};

void nldev_parse(const void *payload, size_t size, struct nldev_fields *ret);
/* False, or NULL, where the attribute is absent or malformed. Integers may have any width. */
bool nldev_number(const struct nldev_fields *fields, unsigned type, uint64_t *ret);
const char *nldev_string(const struct nldev_fields *fields, unsigned type);

/* Returns 0 for more, 1 to stop, or a negative errno. */
typedef int nldev_handler(const struct nldev_fields *fields, void *data);

/* Calls `handle` for each entry of the table `type`. -EBADMSG if there is no such table. */
int nldev_each_entry(const struct nldev_fields *fields, unsigned type, nldev_handler *handle, void *data);

/* What a request expects back. */
struct nldev_reader {
    size_t header_size; /* of the protocol's own header, before the attributes */
    nldev_handler *handle;
    void *data;
};

/* Takes one datagram. Returns 0 if more may follow, 1 at the end, or the kernel's or the handler's error. */
int nldev_take_replies(const void *datagram, size_t size, uint32_t sequence, const struct nldev_reader *reader);
/* Sends a request on a non-blocking socket and takes the replies. Returns as the last of those calls did. */
int nldev_exchange(struct mnl_socket *socket, const struct nlmsghdr *request, const struct nldev_reader *reader);

/* Enough for any request of ours. */
#define NLDEV_REQUEST_SIZE 256

struct nldev_request {
    unsigned command; /* RDMA_NLDEV_CMD_* */
    bool dump;
    uint32_t device, port; /* or NLDEV_ANY */
};

/* Zeroed, it is closed. */
struct nldev {
    struct mnl_socket *socket;
    uint32_t sequence;
};

/*
 * Calls `handle` for each reply. Blocks for as long as the driver does. Opening the socket would load ib_core, so call
 * this only for a device that was just seen in sysfs.
 */
int nldev_query(struct nldev *nldev, const struct nldev_request *request, nldev_handler *handle, void *data);
void nldev_close(struct nldev *nldev);
