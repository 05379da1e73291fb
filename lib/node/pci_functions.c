#include "lib/node/pci_functions.h"

#include <fnmatch.h>
#include <stdio.h>

#include "lib/rdma/hardware.h"

/* A class code without its last byte. */
enum { CLASS_NETWORK = 0x0200, CLASS_INFINIBAND = 0x0207, CLASS_OLD_INFINIBAND = 0x0c06 };

uint64_t pci_function_read_id(const struct tree *sys, const char *address, const char *file)
{
    uint64_t id = 0;

    (void)tree_read_u64(sys, &id, PCI_FUNCTIONS "/%s/%s", address, file);
    return id;
}

static uint16_t read_class(const struct tree *sys, const char *address)
{
    return (uint16_t)(pci_function_read_id(sys, address, "class") >> 8);
}

bool pci_function_can_carry_rdma(const struct tree *sys, const char *address)
{
    uint16_t class = read_class(sys, address);

    if (class >> 8 != CLASS_NETWORK >> 8)
        return class == CLASS_OLD_INFINIBAND;

    const struct pci_model *model = pci_model_find(pci_read_id(sys, address));
    return model ? model->kind != MODEL_SWITCH : class == CLASS_INFINIBAND;
}

static bool is_virtual(const struct tree *sys, const char *address)
{
    return tree_has(sys, PCI_FUNCTIONS "/%s/physfn", address);
}

static bool has_device_folder(const struct tree *sys, const char *address)
{
    return tree_has(sys, PCI_FUNCTIONS "/%s/infiniband", address);
}

/* Or of a class that the tree does not tell, as in a recording. */
static bool is_network_function(const struct tree *sys, const char *address)
{
    uint16_t class = read_class(sys, address);

    return class >> 8 == CLASS_NETWORK >> 8 || class == CLASS_OLD_INFINIBAND ||
           !tree_has(sys, PCI_FUNCTIONS "/%s/class", address);
}

static int find_functions(const struct tree *sys, bool with_virtual,
                          bool (*is_wanted)(const struct tree *, const char *), struct names *addresses)
{
    CLEANUP(names_done) struct names all = {0};
    int r = tree_list(sys, &all, PCI_FUNCTIONS);

    FOREACH_N (address, all.items, all.count)
        if (r == 0 && is_pci_address(*address) && (with_virtual || !is_virtual(sys, *address)) &&
            is_wanted(sys, *address))
            r = names_add(addresses, *address);
    return r;
}

int pci_find_rdma_functions(const struct tree *sys, bool with_virtual, struct names *addresses)
{
    return find_functions(sys, with_virtual, pci_function_can_carry_rdma, addresses);
}

int pci_find_network_functions(const struct tree *sys, bool with_virtual, struct names *addresses)
{
    return find_functions(sys, with_virtual, is_network_function, addresses);
}

void pci_function_read_driver(const struct tree *sys, const char *address, char driver[static NAME_MAX + 1])
{
    char target[PATH_MAX];

    (void)tree_read_link(sys, target, PCI_FUNCTIONS "/%s/driver", address);
    text_copy(driver, NAME_MAX + 1, basename(target));
}

/* Whether one of the entries of a function's folder matches `pattern` and has the file `mark`. */
static bool has_entry(const struct tree *sys, const char *address, const char *folder, const char *pattern,
                      const char *mark)
{
    CLEANUP(names_done) struct names entries = {0};

    (void)tree_list(sys, &entries, PCI_FUNCTIONS "/%s%s", address, folder);
    FOREACH_N (entry, entries.items, entries.count)
        if (fnmatch(pattern, *entry, 0) == 0 &&
            tree_has(sys, PCI_FUNCTIONS "/%s%s/%s%s", address, folder, *entry, mark))
            return true;
    return false;
}

/* A device in another network namespace leaves its folder empty. Its uverbs node and auxiliary device stay in sight. */
static bool has_hidden_device(const struct tree *sys, const char *address)
{
    return has_device_folder(sys, address) && (has_entry(sys, address, "/infiniband_verbs", "uverbs*", "") ||
                                               has_entry(sys, address, "", "*.rdma*.[0-9]*", "/driver"));
}

/* Bonded ports of one card share a device, which is on the first function. */
static bool is_in_bond(const struct tree *sys, const char *address)
{
    return !ends_with(address, ".0") && has_entry(sys, address, "/net", "*", "/bonding_slave") &&
           tree_has(sys, PCI_FUNCTIONS "/%.*s0/infiniband", (int)strlen(address) - 1, address);
}

static enum function_use find_use(const struct tree *sys, const char *address, const char *driver)
{
    char wanted_driver[VALUE_SIZE];

    if (has_entry(sys, address, "/infiniband", "*", ""))
        return FUNCTION_HAS_DEVICE;
    if (has_hidden_device(sys, address))
        return FUNCTION_IN_POD;
    if (is_in_bond(sys, address))
        return FUNCTION_IN_BOND;
    /* On its way to vfio it has no driver, but already names the next. */
    (void)tree_read(sys, wanted_driver, PCI_FUNCTIONS "/%s/driver_override", address);
    if (driver_passes_through(*driver ? driver : wanted_driver))
        return FUNCTION_PASSED_THROUGH;
    /* The folder is there, empty, even if a pod has the interface. */
    return *driver && tree_has(sys, PCI_FUNCTIONS "/%s/net", address) ? FUNCTION_AS_ETHERNET : FUNCTION_IDLE;
}

int pci_function_read(const struct tree *sys, const char *address, struct pci_function *ret)
{
    CLEANUP(names_done) struct names entries = {0};

    /* Without descriptors to list its folders, it would pass for idle. */
    int r = tree_list(sys, &entries, PCI_FUNCTIONS "/%s", address);
    if (r < 0)
        return r;

    uint32_t id = pci_read_id(sys, address);
    uint16_t class = read_class(sys, address);
    *ret = (struct pci_function){
        .can_carry_rdma = pci_function_can_carry_rdma(sys, address),
        .is_virtual = is_virtual(sys, address),
    };
    ret->is_infiniband = ret->can_carry_rdma && (class == CLASS_INFINIBAND || class == CLASS_OLD_INFINIBAND);
    if (id != 0)
        snprintf(ret->model, sizeof(ret->model), "%04x:%04x:%04x", id >> 16, id & UINT16_MAX, class);
    pci_function_read_driver(sys, address, ret->driver);
    ret->use = find_use(sys, address, ret->driver);
    return 0;
}
