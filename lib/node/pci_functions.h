/* PCI functions that could carry RDMA. Only what the kernel remembers is read, so none is woken. */
#pragma once

#include "lib/sysfs/tree.h"

/* Appends their addresses. It reads a file of every function on the node, so call it seldom. */
int pci_find_rdma_functions(const struct tree *sys, bool with_virtual, struct names *addresses);

/* Whether a function has no RDMA device, and is not served by another's. */
bool pci_function_lacks_device(const struct tree *sys, const char *address);

/* Empty if none is bound. */
void pci_function_read_driver(const struct tree *sys, const char *address, char driver[static NAME_MAX + 1]);
