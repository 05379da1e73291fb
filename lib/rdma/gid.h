/* A port's table of GIDs, from sysfs, and RoCE's MTU. */
#pragma once

#include <limits.h>
#include <netinet/in.h>

#include "lib/util/base.h"

/* A queue pair names its GID in one byte. */
#define MOST_GIDS 256

struct port;

/* From worst to best. Those after GID_VERSION_1 are RoCE v2, and the last two can be routed. */
enum gid_rank { GID_UNUSED, GID_VERSION_1, GID_LINK_LOCAL, GID_IPV6, GID_IPV4 };

struct gid {
    enum gid_rank rank;
    int index;
    struct in6_addr address;
};

/*
 * The first entry of the best rank among the first `count`, which is the one that NCCL takes by default. The kernel
 * answers from memory. Fails only if the first entry cannot be read. With UNKNOWN_GID_COUNT it stops where the table
 * seems to end.
 */
#define UNKNOWN_GID_COUNT INT_MAX
int port_find_best_gid(const struct port *port, int count, struct gid *ret);

/* As an IP address, in the form of its own family. */
void gid_format(const struct gid *gid, char text[static INET6_ADDRSTRLEN]);

/* The payload that fits a packet on an Ethernet interface of that MTU, as the kernel works it out. 0 if none does. */
unsigned roce_mtu(uint64_t interface_mtu);
