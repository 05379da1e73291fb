#include "lib/node/pci_functions.h"

#include "lib/sysfs/pci.h"

#define FUNCTIONS "bus/pci/devices"

/* A class code without its last byte. */
enum { CLASS_NETWORK = 0x0200, CLASS_INFINIBAND = 0x0207, CLASS_OLD_INFINIBAND = 0x0c06 };
enum { MELLANOX = 0x15b3, FIRST_MELLANOX_SWITCH = 0xc000 };

/* Network adapters whose class does not tell. */
static const struct model {
    uint16_t vendor, first, last;
} models[] = {
    {MELLANOX, 0x0000, 0xffff}, /* ConnectX and BlueField */
    {0x8086, 0x24f0, 0x24f1},   /* Omni-Path */
    {0x8086, 0x1591, 0x1593},   /* Intel E810-C */
    {0x8086, 0x1599, 0x159b},   /* Intel E810-XXV */
    {0x14e4, 0x1750, 0x1752},   /* Broadcom 57500 */
    {0x14e4, 0x1760, 0x1763},   /* Broadcom 57600 */
    {0x1d0f, 0xefa0, 0xefaf},   /* Amazon EFA */
};

/* 0 if unknown. */
static uint64_t read_id(const struct tree *sys, const char *address, const char *file)
{
    uint64_t id = 0;

    (void)tree_read_u64(sys, &id, FUNCTIONS "/%s/%s", address, file);
    return id;
}

static bool can_carry_rdma(const struct tree *sys, const char *address)
{
    uint64_t class = read_id(sys, address, "class") >> 8;

    if (class >> 8 != CLASS_NETWORK >> 8)
        return class == CLASS_OLD_INFINIBAND;

    uint64_t vendor = read_id(sys, address, "vendor"), device = read_id(sys, address, "device");
    if (vendor == MELLANOX && device >= FIRST_MELLANOX_SWITCH)
        return false;
    FOREACH (model, models)
        if (vendor == model->vendor && device >= model->first && device <= model->last)
            return true;
    return class == CLASS_INFINIBAND;
}

int pci_find_rdma_functions(const struct tree *sys, bool with_virtual, struct names *addresses)
{
    CLEANUP(names_done) struct names all = {0};
    int r = tree_list(sys, &all, FUNCTIONS);

    FOREACH_N (address, all.items, all.count)
        if (r == 0 && is_pci_address(*address) && (with_virtual || !tree_has(sys, FUNCTIONS "/%s/physfn", *address)) &&
            can_carry_rdma(sys, *address))
            r = names_add(addresses, *address);
    return r;
}

static bool is_in_bond(const struct tree *sys, const char *address)
{
    CLEANUP(names_done) struct names interfaces = {0};

    (void)tree_list(sys, &interfaces, FUNCTIONS "/%s/net", address);
    FOREACH_N (interface, interfaces.items, interfaces.count)
        if (tree_has(sys, FUNCTIONS "/%s/net/%s/bonding_slave", address, *interface))
            return true;
    return false;
}

bool pci_function_lacks_device(const struct tree *sys, const char *address)
{
    /* The folder is there even if the device is in another network namespace. */
    if (tree_has(sys, FUNCTIONS "/%s/infiniband", address) || !tree_has(sys, FUNCTIONS "/%s", address))
        return false;
    /* Bonded ports of one card share a device, which is on the first function. */
    return !(is_in_bond(sys, address) &&
             tree_has(sys, FUNCTIONS "/%.*s0/infiniband", (int)strlen(address) - 1, address));
}

void pci_function_read_driver(const struct tree *sys, const char *address, char driver[static NAME_MAX + 1])
{
    char target[PATH_MAX];

    (void)tree_read_link(sys, target, FUNCTIONS "/%s/driver", address);
    text_copy(driver, NAME_MAX + 1, basename(target));
}
