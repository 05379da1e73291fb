/* Who the adapter is. The driver holds all of this in memory, so it costs no firmware command. */
#include "collectors/collector.h"

static const struct family families[] = {
    {PER_DEVICE,
     GAUGE,
     "hca_device_info",
     "The adapter's identity and firmware.",
     {"driver", "firmware", "board_id", "hca_type", "node_guid", "pci_address", "numa_node", "function",
      "sys_image_guid", "description"}},
};

struct state {
    uint64_t generation;
    char numa_node[VALUE_SIZE];
};

static const char *read_label(struct collection *c, const char *file, char value[static VALUE_SIZE])
{
    int r = folder_read(&c->device->home, file, value);

    /* Drivers without a firmware string show an empty file. */
    return r != -ENODATA && got_optional(c, r, file) ? value : NULL;
}

static void collect(struct collection *c)
{
    struct device *device = c->device;
    struct state *state = c->state;
    char values[6][VALUE_SIZE];
    uint64_t numa_node;

    if (!got(c, device->home.error, "the device's folder"))
        return;
    if (state->generation != device->home.generation) {
        (void)tree_read(&c->host->sys, state->numa_node, "%s/device/numa_node", device->home.path);
        state->generation = device->home.generation;
    }

    const char *function = device->is_virtual ? "virtual" : *device->pci_address ? "physical" : NULL;
    emit(c, &families[0], COUNT(1),
         LABELS(if_known(device->driver), read_label(c, "fw_ver", values[0]),
                read_label(c, "board_id", values[1]), read_label(c, "hca_type", values[2]),
                read_label(c, "node_guid", values[3]), if_known(device->pci_address),
                text_to_u64(state->numa_node, &numa_node) == 0 ? state->numa_node : NULL, function,
                read_label(c, "sys_image_guid", values[4]), read_label(c, "node_desc", values[5])));
}

const struct collector device_collector = {
    .name = "device",
    .help = "Identity and firmware of each adapter",
    .scope = SCOPE_DEVICE,
    .on_virtual_functions = true,
    .never_stale = true,
    FAMILIES(families),
    .state_size = sizeof(struct state),
    .collect = collect,
};
