/* The firmware in each adapter's flash, which is not yet running if it was written since the last reset. */
#include "collectors/collector.h"
#include "lib/node/devlink.h"
#include "lib/util/log.h"

enum { STORED, PENDING };

static const struct family families[] = {
    [STORED] = {PER_DEVICE,
                GAUGE,
                "hca_device_stored_firmware_info",
                "The firmware that the adapter will run after its next reset.",
                {"firmware"}},
    /* Only while the two differ. */
    [PENDING] = {PER_DEVICE, FACT, "firmware_pending", NULL, {"stored", "running"}},
};

SHARE_FAMILY(fact_firmware_pending, PENDING);

static void read_versions(struct collection *c)
{
    const struct device *device = c->device;
    struct firmware_versions versions;
    int r = -EOPNOTSUPP;

    if (c->host->live && *device->pci_address && !device->is_software && !device_is_subdevice(c->device)) {
        /* The call may wait for a whole recovery, and must not pin ib_core meanwhile. */
        device_end_poll(c->device);
        r = devlink_read_versions(device->pci_address, &versions);
    }
    if (r == -EOPNOTSUPP) {
        retry(c, RETRY_ON_CHANGE);
    } else if (r == -EIO) {
        log_debug("%s: the stored firmware cannot be read now, as during flashing", device->name);
        retry(c, RETRY_BACKING_OFF);
    } else if (got(c, r, "the stored firmware")) {
        emit(c, &families[STORED], COUNT(1), LABELS(versions.stored));
        if (!equal(versions.stored, versions.running))
            emit(c, &families[PENDING], COUNT(1), LABELS(versions.stored, versions.running));
    }
}

static const struct collector_part parts[] = {
    /* mlx5 logs a warning for each failure. */
    {FAMILIES(families), .every = {5 * MINUTE}, .when = ON_DEVICE_CHANGE, .longest_backoff = 360,
     .collect = read_versions},
};

const struct collector stored_firmware_collector = {
    .name = "stored_firmware",
    .help = "The firmware that each adapter will run after a reset, from devlink",
    .scope = SCOPE_DEVICE_BACKGROUND,
    .interval = MINUTE,
    FAMILIES(families),
    PARTS(parts),
};
