/* PCI functions, as sysfs shows them. */
#pragma once

#include "lib/sysfs/tree.h"

#define PCI_ADDRESS_SIZE sizeof("00000000:00:00.0")

/* Whether a name is a PCI function's, such as 0000:3b:00.0. */
bool is_pci_address(const char *name);
