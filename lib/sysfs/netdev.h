/*
 * Network interfaces, from sysfs. No file read here takes the kernel's global network lock (RTNL), as `carrier`,
 * `speed` and `phys_port_name` do, so all of it is safe in a device's poll.
 */
#pragma once

#include <net/if.h>

#include "lib/sysfs/tree.h"

#define NET_CLASS "class/net"
#define BYTES_PER_MEGABIT 125000

/* mlx5 bonds at most eight ports. */
#define MAX_PHYSICAL_INTERFACES 8
#define MAX_INTERFACES 32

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

bool operstate_is_up(const char *operstate);
/* False for a bond's member that is down or on standby. */
bool interface_carries_traffic(const struct tree *sys, const struct interface *interface);

/* What moves whenever an interface's link does. */
struct interface_signs {
    bool known, is_up;
    uint64_t flags, carrier_changes;
};

int interface_read_signs(const struct tree *sys, const char *name, struct interface_signs *ret);
