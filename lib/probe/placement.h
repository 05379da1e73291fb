/* Moves the calling thread and its new memory to an adapter's NUMA node, and back. */
#pragma once

#include <sched.h>

#include "lib/rdma/device.h"

/* As many as any kernel is built for. */
#define MOST_CPUS 8192
#define MOST_NODES 1024

struct node_set {
    unsigned long words[MOST_NODES / (sizeof(long) * CHAR_BIT)];
};

/* How the thread was before. Zeroed, there is nothing to restore. */
struct placement {
    bool moved_cpus, moved_memory;
    cpu_set_t cpus[MOST_CPUS / CPU_SETSIZE];
    int policy;
    struct node_set nodes;
};

/* Uses only CPUs that the thread already has, so that it keeps off those set aside for jobs. */
void placement_enter(struct placement *placement, const struct device *device);
void placement_leave(struct placement *placement);
