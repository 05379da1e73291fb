#include "lib/rdma/device_totals.h"

/* The kernel renames a device's folder in place, and gives a new device a new inode. 0 if there is no such device. */
static uint64_t find_instance(const struct tree *sys, const char *name)
{
    struct stat status;

    return tree_stat(sys, &status, DEVICE_CLASS "/%s", name) < 0 ? 0 : status.st_ino;
}

static bool is_present(const struct device_identity *device, const void *sys)
{
    return find_instance(sys, device->name) == device->instance;
}

void device_attach_totals(struct device *device)
{
    const struct tree *sys = &device->host->sys;
    char guid[VALUE_SIZE];

    if (device->identified_generation == 0 ||
        (device->totals_generation == device->identified_generation && totals_are_writable(&device->totals)))
        return;

    const struct device_identity identity = {
        .name = device->name,
        .instance = find_instance(sys, device->name),
        .place = total_key_with(0, device->pci_address),
        .serial = tree_read(sys, guid, "%s/node_guid", device->home.path) < 0 ? 0 : total_key_with(0, guid),
    };
    if (identity.instance == 0)
        return;
    totals_attach(&device->totals, &identity, is_present, sys);
    device->totals_generation = device->identified_generation;
}
