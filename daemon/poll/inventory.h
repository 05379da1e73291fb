/* The jobs for the node and for each device that is there now. It reads names only, and never opens a device. */
#pragma once

#include "daemon/poll/job.h"

#define MAX_DEVICES 4096

/* One device's jobs: first its poll, then one for each background collector. Or the node's, one per collector. */
struct target {
    char *name;
    ino_t inode; /* tells a re-created device from its namesake */
    struct job **jobs;
    size_t job_count;
    collector_set collectors; /* that have a job */
    struct target *next;
};

struct inventory {
    const struct plan *plan;
    collector_set background;
    struct target node;
    struct target *devices; /* in natural order of name */
    struct target *retired; /* gone, but perhaps with a read still stuck in them */
    bool scanned;
    uint64_t changes; /* how many devices have come or gone */
    int error;
};

int inventory_init(struct inventory *inventory, const struct plan *plan);
/* Only when no worker is left. */
void inventory_done(struct inventory *inventory);

/* Follows hot-plug, renames and driver reloads. */
void inventory_scan(struct inventory *inventory);
/* Those that suit the device, which its poll must have identified. Most would be wasted on a virtual function. */
void inventory_add_background_jobs(struct inventory *inventory, struct target *target);
/* Frees retired devices, and returns how many. Call it when no report points at them. */
size_t inventory_sweep(struct inventory *inventory);
