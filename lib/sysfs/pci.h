/* PCI functions, as sysfs shows them. */
#pragma once

#include "lib/sysfs/tree.h"

#define PCI_FUNCTIONS "bus/pci/devices"
#define PCI_ADDRESS_SIZE sizeof("00000000:00:00.0")

/* Whether a name is a PCI function's, such as 0000:3b:00.0. */
bool is_pci_address(const char *name);

/* Whether two addresses are of functions of one card. */
bool pci_same_card(const char *a, const char *b);

/* Appends the folders of the card's other physical functions. */
int pci_list_siblings(const struct tree *sys, const char *address, struct names *folders);

/* The vendor's id in the upper half and the device's in the lower. 0 if unknown. */
uint32_t pci_read_id(const struct tree *sys, const char *address);
