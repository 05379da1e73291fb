/* The PCI functions that carry RDMA or could, each with its device. A function outlasts a crash that removes that. */
#pragma once

#include "lib/sysfs/host.h"
#include "lib/sysfs/pci.h"

/* Whether it has an RDMA device, or is of a kind that should. Asks no firmware. */
bool pci_function_is_rdma(const struct tree *sys, const char *address);

struct rdma_function {
    char address[PCI_ADDRESS_SIZE];
    char device[64]; /* that it has or last had; empty if none has been seen */
    char driver[32]; /* likewise */
    bool has_device;
    bool is_excluded; /* by the filters, going by its device's name */
};

#define FUNCTION_ROWS(buffer) BUFFER_ITEMS(buffer, struct rdma_function)
#define FUNCTION_COUNT(buffer) BUFFER_COUNT(buffer, struct rdma_function)

/*
 * Brings a buffer of struct rdma_function up to date. Rows keep their places, and stay when their function leaves
 * the bus. It reads a file of every function on the node, so call it seldom.
 */
int rdma_functions_update(const struct host *host, bool with_virtual, struct buffer *functions);
