#include "lib/probe/placement.h"

#include <errno.h>
#include <linux/mempolicy.h>
#include <sys/syscall.h>

#include "lib/util/log.h"

#define WORD_BITS (sizeof(long) * CHAR_BIT)
/* The kernel takes one bit fewer than it is told. */
#define NODE_LIMIT (MOST_NODES + 1UL)

static bool move_cpus(struct placement *placement, const struct tree *sys, unsigned node)
{
    cpu_set_t near[LENGTH(placement->cpus)] = {0};

    if (sched_getaffinity(0, sizeof(near), placement->cpus) < 0)
        return false;
    for (size_t cpu = 0; cpu < MOST_CPUS; cpu++)
        if (CPU_ISSET_S(cpu, sizeof(near), placement->cpus) &&
            tree_has(sys, "devices/system/node/node%u/cpu%zu", node, cpu))
            CPU_SET_S(cpu, sizeof(near), near);
    return sched_setaffinity(0, sizeof(near), near) == 0;
}

/* Preferred rather than bound: a full node must not set off the OOM killer among jobs. */
static bool move_memory(struct placement *placement, unsigned node)
{
    struct node_set near = {0};

    near.words[node / WORD_BITS] = 1UL << node % WORD_BITS;
    return syscall(SYS_get_mempolicy, &placement->policy, &placement->nodes, NODE_LIMIT, NULL, 0UL) == 0 &&
           syscall(SYS_set_mempolicy, MPOL_PREFERRED, &near, NODE_LIMIT) == 0;
}

void placement_enter(struct placement *placement, const struct device *device)
{
    const struct tree *sys = &device->host->sys;
    uint64_t node;

    /* An unknown node reads -1, which is no such number. */
    if (tree_read_u64(sys, &node, "bus/pci/devices/%s/numa_node", device->pci_address) < 0 || node >= MOST_NODES)
        return;
    placement->moved_cpus = move_cpus(placement, sys, (unsigned)node);
    placement->moved_memory = move_memory(placement, (unsigned)node);
    /* Either is enough, since memory comes from the node that first touches it. */
    if (!placement->moved_cpus && !placement->moved_memory)
        log_once(LOG_WARNING, "%s: the probe cannot move to NUMA node %u (%s), and may measure less", device->name,
                 (unsigned)node, error_text(-errno));
}

void placement_leave(struct placement *placement)
{
    if (placement->moved_cpus)
        (void)sched_setaffinity(0, sizeof(placement->cpus), placement->cpus);
    if (placement->moved_memory)
        (void)syscall(SYS_set_mempolicy, placement->policy, &placement->nodes, NODE_LIMIT);
    placement->moved_cpus = placement->moved_memory = false;
}
