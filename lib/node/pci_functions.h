/* PCI functions that could carry RDMA. Only what the kernel remembers is read, so none is woken. */
#pragma once

#include "lib/sysfs/pci.h"

/* The number in one of a function's files, such as `class`. 0 if unknown. */
uint64_t pci_function_read_id(const struct tree *sys, const char *address, const char *file);

bool pci_function_can_carry_rdma(const struct tree *sys, const char *address);
/* Appends their addresses. It reads a file of every function on the node, so call it seldom. */
int pci_find_rdma_functions(const struct tree *sys, bool with_virtual, struct names *addresses);
/* The same for all network adapters, since not every model that carries RDMA is known. */
int pci_find_network_functions(const struct tree *sys, bool with_virtual, struct names *addresses);

/* Empty if none is bound. */
void pci_function_read_driver(const struct tree *sys, const char *address, char driver[static NAME_MAX + 1]);

/* What has become of a function. */
enum function_use {
    FUNCTION_HAS_DEVICE,
    FUNCTION_IN_POD,         /* its device is in another network namespace */
    FUNCTION_IN_BOND,        /* another function of the card has the device for both */
    FUNCTION_PASSED_THROUGH, /* to a virtual machine or a user-space driver */
    FUNCTION_AS_ETHERNET,    /* it has an interface, and no RDMA device */
    FUNCTION_IDLE,
};

/* Somewhere, and perhaps with another function. */
static inline bool function_has_device(enum function_use use)
{
    return use <= FUNCTION_IN_BOND;
}

struct pci_function {
    enum function_use use;
    char driver[NAME_MAX + 1]; /* empty if none is bound */
    bool is_infiniband;        /* by its class, which follows the port's configured link type */
    bool can_carry_rdma;       /* as far as its class and ids tell */
    bool is_virtual;           /* and its physical function is this kernel's */
    /* Vendor, device and class: equal for functions that are alike. Empty if unknown. */
    char model[sizeof("15b3:1021:0207")];
};

/* -ENOENT if it has left the bus. */
int pci_function_read(const struct tree *sys, const char *address, struct pci_function *ret);
