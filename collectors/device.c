/* Who the adapter is. The driver holds all of this in memory, so it costs no firmware command. */
#include "collectors/collector.h"

enum { INFO, IS_VIRTUAL };
enum { DRIVER, FIRMWARE, BOARD_ID, HCA_TYPE, NODE_GUID, PCI_ADDRESS, NUMA_NODE, FUNCTION, IMAGE_GUID, DESCRIPTION };

static const struct family families[] = {
    [INFO] = {PER_DEVICE,
              GAUGE,
              "hca_device_info",
              "The adapter's identity and firmware. Its function is physical, virtual or subdevice.",
              {"driver", "firmware", "board_id", "hca_type", "node_guid", "pci_address", "numa_node", "function",
               "sys_image_guid", "description"}},
    [IS_VIRTUAL] = {PER_DEVICE, FACT, "device_is_virtual"},
};

SHARE_FAMILY(hca_device_info, INFO);
SHARE_FAMILY(fact_device_is_virtual, IS_VIRTUAL);

static const char *const files[MAX_LABELS] = {
    [FIRMWARE] = "fw_ver",     [BOARD_ID] = "board_id",         [HCA_TYPE] = "hca_type",
    [NODE_GUID] = "node_guid", [IMAGE_GUID] = "sys_image_guid", [DESCRIPTION] = "node_desc",
};

static int read_numa_node(const struct device *device, char value[static VALUE_SIZE])
{
    int r = tree_read(&device->host->sys, value, "%s/device/numa_node", device->home.path);

    return is_shortage(r) || (r == 0 && !equal(value, "-1")) ? r : -ENOENT;
}

static void collect(struct collection *c)
{
    struct device *device = c->device;
    const char *labels[MAX_LABELS] = {0};
    char values[LENGTH(files)][VALUE_SIZE];

    if (!got(c, device->home.error, "the device's folder"))
        return;
    for (size_t i = 0; i < LENGTH(files); i++) {
        int r = files[i] ? folder_read(&device->home, files[i], values[i]) : -ENOENT;

        /* Drivers without a firmware string show an empty file. */
        if (r != -ENODATA && got_optional(c, r, files[i]))
            labels[i] = values[i];
    }
    if (got_optional(c, read_numa_node(device, values[NUMA_NODE]), "numa_node"))
        labels[NUMA_NODE] = values[NUMA_NODE];

    labels[DRIVER] = if_known(device->driver);
    labels[PCI_ADDRESS] = if_known(device->pci_address);
    labels[FUNCTION] = device_is_subdevice(device) ? "subdevice"
                       : device->is_virtual        ? "virtual"
                       : labels[PCI_ADDRESS]       ? "physical"
                                                   : NULL;
    emit(c, &families[INFO], COUNT(1), labels);
    emit(c, &families[IS_VIRTUAL], COUNT(device->is_virtual || device_is_subdevice(device)), NULL);
}

/* Netlink, which tells a sub-device, lists a device a moment after sysfs does. */
static uint64_t is_subdevice(struct collection *c, UNUSED struct port *port)
{
    return device_is_subdevice(c->device);
}

/* Of all this only the description is likely to change while the device exists. */
static const struct collector_part parts[] = {
    {FAMILIES(families), .every = {MINUTE, 12}, .when = ON_DEVICE_CHANGE, .sign = is_subdevice, .longest_backoff = 1,
     .collect = collect},
};

const struct collector device_collector = {
    .name = "device",
    .help = "Identity and firmware of each adapter",
    .scope = SCOPE_DEVICE,
    .on_virtual_functions = true,
    .never_stale = true,
    FAMILIES(families),
    PARTS(parts),
};
