/* A port's tables of GIDs and partition keys, from sysfs. */
#pragma once

#include <netinet/in.h>

#include "lib/util/base.h"

#define PKEY_FULL_MEMBER 0x8000
#define PKEY_PARTITION 0x7fff
/* A queue pair names its GID in one byte. */
#define MOST_GIDS 256
#define MOST_PKEYS 128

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
 * answers from memory. Fails only if the first entry cannot be read.
 */
int port_find_best_gid(const struct port *port, int count, struct gid *ret);

/* As an IP address, in the form of its own family. */
void gid_format(const struct gid *gid, char text[static INET6_ADDRSTRLEN]);

/* On mlx5 each entry costs a firmware command. */
int port_read_pkey(const struct port *port, unsigned index, uint16_t *ret);

struct pkeys {
    uint16_t keys[MOST_PKEYS]; /* by index; the partition of an empty entry is 0 */
    unsigned count;
};

/* Subnet managers fill the table from its start, so this stops after eight empty entries in a row. */
int port_read_pkeys(const struct port *port, struct pkeys *ret);

/* The payload that fits a packet on an Ethernet interface of that MTU, as the kernel works it out. 0 if none does. */
unsigned roce_mtu(uint64_t interface_mtu);
