/* Who the adapter is. The driver holds all of this in memory, so it costs no firmware command. */
#include "collectors/collector.h"
#include "lib/privileged/role.h"

/* For the vital product data of a card's four functions, which the privileged program reads. */
#define LONGEST_ROLE_WAIT (4 * SECOND)

enum { INFO, IS_VIRTUAL, SERIAL, PCI_ID, ROLE, PLANES };
enum { DRIVER, FIRMWARE, BOARD_ID, HCA_TYPE, NODE_GUID, PCI_ADDRESS, NUMA_NODE, FUNCTION, IMAGE_GUID, DESCRIPTION };

static const struct family families[] = {
    [INFO] = {PER_DEVICE,
              GAUGE,
              "hca_device_info",
              "The adapter's identity and firmware. Its function is physical, virtual or subdevice.",
              {"driver", "firmware", "board_id", "hca_type", "node_guid", "pci_address", "numa_node", "function",
               "sys_image_guid", "description"}},
    [IS_VIRTUAL] = {PER_DEVICE, FACT, "device_is_virtual"},
    /* Of the kernel's object: a rename keeps it, and a driver reload does not. */
    [SERIAL] = {PER_DEVICE, FACT, "device_serial"},
    [PCI_ID] = {PER_DEVICE, FACT, "device_pci_id"},
    [ROLE] = {PER_DEVICE,
              GAUGE,
              "hca_device_role_info",
              "What the device is for: fabric, frontend or management.",
              {"role"}},
    /* In switchdev mode, how many cables share it. */
    [PLANES] = {PER_DEVICE, FACT, "device_planes"},
};

SHARE_FAMILY(hca_device_info, INFO);
SHARE_FAMILY(fact_device_is_virtual, IS_VIRTUAL);
SHARE_FAMILY(fact_device_serial, SERIAL);
SHARE_FAMILY(fact_device_pci_id, PCI_ID);
SHARE_FAMILY(hca_device_role_info, ROLE);
SHARE_FAMILY(fact_device_planes, PLANES);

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
    struct stat status;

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
    if (tree_stat(&c->host->sys, &status, "%s", device->home.path) == 0)
        emit(c, &families[SERIAL], COUNT(status.st_ino), NULL);
    if (device->pci_id != 0)
        emit(c, &families[PCI_ID], COUNT(device->pci_id), NULL);
}

/* Netlink, which tells a sub-device, lists a device a moment after sysfs does. */
static uint64_t is_subdevice(struct collection *c, UNUSED struct port *port)
{
    return device_is_subdevice(c->device);
}

static uint64_t follow_role(struct collection *c, UNUSED struct port *port)
{
    usec_t started = monotonic_now();

    begin_wait(c, LONGEST_ROLE_WAIT);
    enum role role = device_follow_role(c->device);
    end_wait(c, LONGEST_ROLE_WAIT, monotonic_now() - started);
    return c->device->cables.count * ROLES + role;
}

static void collect_role(struct collection *c)
{
    const struct device *device = c->device;

    emit_keyed(c, &families[ROLE], (int)device->role, COUNT(1), LABELS(role_names[device->role]));
    if (device->cables.count > 0)
        emit(c, &families[PLANES], COUNT(device->cables.count), NULL);
}

/* Of all this only the description is likely to change while the device exists. */
static const struct collector_part parts[] = {
    {ROWS(INFO, PCI_ID), .every = {MINUTE, 12}, .when = ON_DEVICE_CHANGE, .sign = is_subdevice, .longest_backoff = 1,
     .collect = collect},
    {ROWS(ROLE, PLANES), .sign = follow_role, .collect = collect_role},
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
