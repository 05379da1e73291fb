/* For node collectors whose series belong to PCI functions, and so outlast the RDMA devices on them. */
#pragma once

#include "collectors/collector.h"
#include "lib/node/rdma_functions.h"

/* The labels with which such a family begins. A function that was never seen with a device has only the second. */
#define FUNCTION_LABELS "device", "pci_address"
#define OF_FUNCTION(function, ...) LABELS(if_known((function)->device), (function)->address, __VA_ARGS__)

/* The collector's state must begin with a buffer of struct rdma_function, which this keeps up to date. */
static inline void find_functions(struct collection *c)
{
    if (c->host->live && rdma_functions_update(c->host, full_virtual_functions, c->state) < 0)
        retry(c, RETRY_BACKING_OFF);
}

/* The collector's first part. A recording has neither devlink nor a kernel log, so it finds no function there. */
#define FIND_FUNCTIONS                                                                                                 \
    {                                                                                                                  \
        .every = {10 * MINUTE, 120}, .when = ON_DEVICE_CHANGE, .longest_backoff = 12, .collect = find_functions        \
    }
