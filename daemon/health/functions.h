/* What the node's PCI functions say of adapters that have no RDMA device here. */
#pragma once

#include "daemon/health/subject.h"
#include "lib/node/pci_functions.h"

/* Whether the list of functions is there and whole. Without it, nothing follows from what it lacks. */
bool functions_are_listed(const struct facts *facts);

/* The sample of the function at that address, which may be NULL. Its key is an enum function_use. */
struct fact find_pci_function(const struct facts *facts, const char *address);

static inline bool function_is(struct fact function, enum function_use use)
{
    return function.sample && function.key == (int)use;
}

/* Whether it should have an RDMA device, going by its class or its neighbours, and serves nobody. */
bool function_is_dead(const struct facts *facts, struct fact function);

/* Adapters that are in working order as far as is known, and out of the host's sight on purpose. */
struct lent_adapters {
    uint64_t devices, ports;
};

struct lent_adapters count_lent_adapters(const struct subject *node);
