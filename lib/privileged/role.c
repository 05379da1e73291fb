#include "lib/privileged/role.h"

#include <errno.h>

#include "lib/privileged/client.h"

/* In polls. The privileged program may be installed at any time. */
#define LONGEST_MARK_WAIT 720

/* Not every function of such a card bears the mark. 1 if one does. */
static int read_management_mark(const struct device *device)
{
    CLEANUP(names_done) struct names siblings = {0};
    int r = privileged_read_management_mark(device->host, device->pci_address);

    if (r == 0)
        r = pci_list_siblings(&device->host->sys, device->pci_address, &siblings);
    FOREACH_N (sibling, siblings.items, siblings.count)
        if (r == 0)
            r = privileged_read_management_mark(device->host, basename(*sibling));
    return r;
}

static bool is_frontend(const struct device *device)
{
    const struct tree *sys = &device->host->sys;
    CLEANUP(names_done) struct names interfaces = {0};
    char driver[PATH_MAX];

    (void)tree_list(sys, &interfaces, "%s/device/net", device->home.path);
    FOREACH_N (name, interfaces.items, interfaces.count)
        if (tree_read_link(sys, driver, NET_CLASS "/%s/master/device/driver", *name) == 0 &&
            equal(basename(driver), FRONTEND_MASTER_DRIVER))
            return true;
    return false;
}

static void look_at_infiniband(struct device *device)
{
    int r = device->traits->may_manage_switches ? read_management_mark(device) : 0;

    if (r > 0)
        device->role = ROLE_MANAGEMENT;
    device->is_role_final = backoff_record(&device->role_search, &device->rounds, r, LONGEST_MARK_WAIT) >= 0;
}

/* An interface is enslaved a moment after it appears, or whenever the synthetic one does. */
static void look_at_ethernet(struct device *device)
{
    device->is_role_final = is_frontend(device);
    if (device->is_role_final)
        device->role = ROLE_FRONTEND;
    backoff_record(&device->role_search, &device->rounds, -ENOENT, LONGEST_BACKOFF);
}

enum role device_follow_role(struct device *device)
{
    if (device->board->role != ROLE_FABRIC)
        device->role = device->board->role;
    if (device->is_role_final || device->role != ROLE_FABRIC || device->is_virtual || device->is_software ||
        device->cables.count > 0 || device->port_count == 0 || backoff_check(&device->role_search, &device->rounds) < 0)
        return device->role;

    enum link_layer layer = port_link_layer(device->ports[0]);
    if (layer == LAYER_INFINIBAND)
        look_at_infiniband(device);
    else if (layer == LAYER_ETHERNET)
        look_at_ethernet(device);
    return device->role;
}
