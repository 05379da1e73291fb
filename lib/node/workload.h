/* The Slurm job, Kubernetes pod or systemd unit that a process belongs to, going by its cgroups. */
#pragma once

#include "lib/rdma/resources.h"
#include "lib/sysfs/tree.h"

/* A later kind says more than an earlier one. */
enum workload_kind {
    WORKLOAD_OTHERS, /* all that are past the limit */
    WORKLOAD_UNKNOWN,
    WORKLOAD_SYSTEMD,
    WORKLOAD_KUBERNETES,
    WORKLOAD_SLURM,
};

struct workload {
    enum workload_kind kind;
    char id[NAME_MAX + 1]; /* the job's id, the pod's UID or the unit's name; otherwise empty */
    struct holdings holdings;
};

/* From the text of /proc/PID/cgroup, version 1 or 2, which it overwrites. */
struct workload workload_from_cgroups(char *cgroups);

/*
 * Fills an empty buffer with a struct workload for each that holds something, largest first. Those after the first
 * `limit` become one. Reorders the census.
 */
int workloads_from_census(const struct tree *proc, struct census *census, size_t limit, struct buffer *workloads);
