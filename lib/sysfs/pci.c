#include "lib/sysfs/pci.h"

#include <fnmatch.h>
#include <stdio.h>

#define FUNCTIONS_PER_CARD 8

bool is_pci_address(const char *name)
{
#define HEX "[0-9a-f]"
    /* A domain has four digits or more. */
    return fnmatch("*" HEX HEX HEX HEX ":" HEX HEX ":" HEX HEX ".[0-7]", name, FNM_PATHNAME) == 0;
}

bool pci_same_card(const char *a, const char *b)
{
    return strncmp(a, b, strcspn(a, ".") + 1) == 0;
}

int pci_list_siblings(const struct tree *sys, const char *address, struct names *folders)
{
    int r = 0;

    for (int function = 0; r == 0 && *address && function < FUNCTIONS_PER_CARD; function++) {
        char folder[sizeof(PCI_FUNCTIONS) + PCI_ADDRESS_SIZE];

        snprintf(folder, sizeof(folder), PCI_FUNCTIONS "/%.*s.%d", (int)strcspn(address, "."), address, function);
        if (!ends_with(folder, address) && tree_has(sys, "%s", folder) && !tree_has(sys, "%s/physfn", folder))
            r = names_add(folders, folder);
    }
    return r;
}

uint32_t pci_read_id(const struct tree *sys, const char *address)
{
    uint64_t vendor, device;

    if (!*address || tree_read_u64(sys, &vendor, PCI_FUNCTIONS "/%s/vendor", address) < 0 ||
        tree_read_u64(sys, &device, PCI_FUNCTIONS "/%s/device", address) < 0 || (vendor | device) > UINT16_MAX)
        return 0;
    return (uint32_t)(vendor << 16 | device);
}
