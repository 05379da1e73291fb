#include "lib/sysfs/netdev.h"

bool operstate_is_up(const char *operstate)
{
    /* A running interface whose driver has never reported a change of carrier says "unknown". */
    return equal(operstate, "up") || equal(operstate, "unknown");
}

bool interface_carries_traffic(const struct tree *sys, const struct interface *interface)
{
    char operstate[VALUE_SIZE], role[VALUE_SIZE];

    (void)tree_read(sys, operstate, NET_CLASS "/%s/operstate", interface->name);
    (void)tree_read(sys, role, NET_CLASS "/%s/bonding_slave/state", interface->name);
    return operstate_is_up(operstate) && !equal(role, "backup");
}

int interface_read_signs(const struct tree *sys, const char *name, struct interface_signs *ret)
{
    char operstate[VALUE_SIZE];
    int r = tree_read(sys, operstate, NET_CLASS "/%s/operstate", name);

    if (r == 0)
        r = tree_read_u64(sys, &ret->flags, NET_CLASS "/%s/flags", name);
    if (r == 0)
        r = tree_read_u64(sys, &ret->carrier_changes, NET_CLASS "/%s/carrier_changes", name);
    ret->is_up = operstate_is_up(operstate);
    ret->known = r == 0;
    return r;
}
