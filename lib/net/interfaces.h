/*
 * The network interfaces of an RDMA port, from sysfs. No file read here takes the kernel's global network lock (RTNL),
 * as `carrier`, `speed` and `phys_port_name` do, so all of it is safe in a device's poll.
 */
#pragma once

#include <net/if.h>

#include "lib/sysfs/tree.h"

#define NET_CLASS "class/net"
#define BYTES_PER_MEGABIT 125000

/* mlx5 bonds at most eight ports. */
#define MAX_PHYSICAL_INTERFACES 8
#define MAX_INTERFACES 32

struct port;

enum interface_kind { INTERFACE_PHYSICAL, INTERFACE_IPOIB, INTERFACE_BOND, INTERFACE_VLAN, INTERFACE_OTHER };

struct interface {
    char name[IF_NAMESIZE];
    char bond[IF_NAMESIZE]; /* that it is a member of, or empty */
    enum interface_kind kind;
    uint32_t index; /* the kernel's, which outlasts a rename; 0 if unknown */
};

struct interfaces {
    struct interface items[MAX_INTERFACES];
    size_t count;
};

/*
 * The interfaces through which an Ethernet port reaches its cables: one, or the members of a bond that the port spans.
 * `netdev` is the kernel's name for the port's interface, and may be empty. None on failure.
 */
int port_find_physical_interfaces(struct port *port, const char *netdev, struct interfaces *ret);
/* An InfiniBand port's IPoIB interface and those of its partitions, as many as fit. */
int port_find_ipoib_interfaces(struct port *port, struct interfaces *ret);
/* Appends `netdev` and the bonds and VLANs above the interfaces, as many as fit. */
void interfaces_add_stacked(const struct tree *sys, const char *netdev, struct interfaces *interfaces);

/*
 * The physical interfaces that ethtool may be asked about on this port's behalf: never a virtual function's, one that
 * another RDMA port reports, or any in a recording.
 */
int port_find_ethtool_interfaces(struct port *port, struct interfaces *ret);

bool operstate_is_up(const char *operstate);
/* False for a bond's member that is down or on standby. */
bool interface_carries_traffic(const struct tree *sys, const struct interface *interface);

/* What moves whenever an interface's link does. */
struct interface_signs {
    bool known, is_up;
    uint64_t flags, carrier_changes;
};

int interface_read_signs(const struct tree *sys, const char *name, struct interface_signs *ret);
