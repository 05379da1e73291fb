#include "lib/sysfs/pci.h"

#include <fnmatch.h>

bool is_pci_address(const char *name)
{
#define HEX "[0-9a-f]"
    /* A domain has four digits or more. */
    return fnmatch("*" HEX HEX HEX HEX ":" HEX HEX ":" HEX HEX ".[0-7]", name, 0) == 0;
}
