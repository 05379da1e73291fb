/* How many verbs objects are open on each device. The kernel counts them itself, with no firmware command. */
#include "lib/rdma/resources.h"
#include "collectors/collector.h"
#include "lib/util/log.h"

static const struct family families[] = {
    {PER_DEVICE,
     GAUGE,
     "hca_device_resources",
     "Open verbs objects, the kernel's own included: qp, cq, mr, pd, ctx, srq and cm_id.",
     {"resource"}},
};

static void collect(struct collection *c)
{
    struct resource_summary summary = {0};
    int r = device_query(c->device, RDMA_NLDEV_CMD_RES_GET, false, NLDEV_ANY, take_resource_summary, &summary);

    if (r == -EINVAL)
        log_once(LOG_INFO, "%s: the kernel does not count RDMA resources", c->device->name);
    else if (r != -ENOSYS && got(c, r, "the resource counts"))
        FOREACH_N (item, summary.items, summary.count)
            emit(c, &families[0], COUNT(item->count), LABELS(item->name));
}

const struct collector resources_collector = {
    .name = "resources",
    .help = "Open queue pairs, completion queues, memory regions and contexts",
    .scope = SCOPE_DEVICE,
    /* To count them, the kernel walks every object under a lock that jobs need to make one. */
    .interval = 30 * SECOND,
    FAMILIES(families),
    .collect = collect,
};
