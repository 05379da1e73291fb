#include "lib/rdma/device_query.h"

#include <errno.h>

#include "lib/util/log.h"

/* A poll can last minutes, so its start says nothing about whether ib_core is still loaded. */
static bool may_open_netlink(struct device *device)
{
    return device->host->live && (device->netlink.socket || tree_has(&device->host->sys, "%s", device->home.path));
}

static bool find_index(struct device *device)
{
    if (device->has_index || backoff_check(&device->lookup, &device->rounds) < 0 || !may_open_netlink(device))
        return device->has_index;

    int r = device_index_find(&device->netlink, device->name, &device->listing);
    /* A device shows in sysfs a moment before netlink lists it. */
    if (backoff_record(&device->lookup, &device->rounds, r, LONGEST_BACKOFF) < 0 && r != -ENODEV)
        log_once(LOG_INFO, "RDMA netlink is unavailable (%s); reading sysfs instead", error_text(r));
    return device->has_index = r == 0;
}

bool device_is_subdevice(struct device *device)
{
    return find_index(device) && device->listing.is_subdevice;
}

int device_query(struct device *device, unsigned command, bool dump, uint32_t port, nldev_handler *handle, void *data)
{
    if (!find_index(device) || !may_open_netlink(device))
        return -ENOSYS;

    const struct nldev_request request = {command, dump, device->listing.index, port};
    return nldev_query(&device->netlink, &request, handle, data);
}

void device_end_poll(struct device *device)
{
    nldev_close(&device->netlink);
}
