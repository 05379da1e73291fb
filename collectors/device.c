/* Who the adapter is. The driver holds all of this in memory, so it costs no firmware command. */
#include "collectors/collector.h"

/* Of all this only the description is likely to change while the device exists. */
#define POLLS_BETWEEN_READINGS 12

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

struct state {
    uint64_t generation, due_round;
    char *labels[MAX_LABELS];
};

static void release(void *data)
{
    struct state *state = data;

    FOREACH (label, state->labels)
        free(TAKE(*label));
}

static void set_label(struct state *state, size_t label, const char *value)
{
    free(state->labels[label]);
    state->labels[label] = value ? strdup(value) : NULL;
}

static void read_files(struct collection *c, struct state *state)
{
    struct device *device = c->device;
    char value[VALUE_SIZE];

    for (size_t i = 0; i < MAX_LABELS; i++)
        if (files[i]) {
            int r = folder_read(&device->home, files[i], value);

            /* Drivers without a firmware string show an empty file. */
            set_label(state, i, r != -ENODATA && got_optional(c, r, files[i]) ? value : NULL);
        }
    if (state->generation != device->home.generation) {
        int r = tree_read(&c->host->sys, value, "%s/device/numa_node", device->home.path);

        set_label(state, NUMA_NODE, r == 0 && !equal(value, "-1") ? value : NULL);
    }
    state->generation = device->home.generation;
    state->due_round = device->rounds.current + (c->errors > 0 ? 1 : POLLS_BETWEEN_READINGS);
}

static void collect(struct collection *c)
{
    struct device *device = c->device;
    struct state *state = c->state;
    const char *labels[MAX_LABELS];

    if (!got(c, device->home.error, "the device's folder"))
        return;
    if (state->generation != device->home.generation || device->rounds.current >= state->due_round)
        read_files(c, state);

    memcpy(labels, state->labels, sizeof(labels));
    labels[DRIVER] = if_known(device->driver);
    labels[PCI_ADDRESS] = if_known(device->pci_address);
    labels[FUNCTION] = device_is_subdevice(device) ? "subdevice"
                       : device->is_virtual        ? "virtual"
                       : labels[PCI_ADDRESS]       ? "physical"
                                                   : NULL;
    emit(c, &families[INFO], COUNT(1), labels);
    emit(c, &families[IS_VIRTUAL], COUNT(device->is_virtual || device_is_subdevice(device)), NULL);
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
    .release = release,
};
