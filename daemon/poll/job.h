/* Collectors that run one after another on a worker, and the slots through which their results come back. */
#pragma once

#include "daemon/poll/view.h"
#include "daemon/poll/workers.h"
#include "lib/metrics/store.h"

/* What to poll and how often. Workers never read it, so the loop may change the intervals at any time. */
struct plan {
    const struct host *host;
    collector_set enabled;
    usec_t interval;
    usec_t collector_intervals[MOST_COLLECTORS]; /* 0: the collector's own */
    bool only_once;
};

struct task {
    size_t collector;
    struct slot slot;

    /* The worker's while the job is busy. */
    struct instance instance;
    bool due;
    usec_t interval, patience;
    usec_t last_poll;  /* wall clock */
    usec_t not_before; /* monotonic, where the collector chose its own time */

    /* The loop's. */
    struct block *block;
    bool logged_problem, logged_failure;
    unsigned clean_runs;
};

struct job {
    struct work work;
    const struct plan *plan;
    const struct host *host;
    struct device *device;
    bool only_once, logged_stall;
    uint64_t device_changes; /* as in struct collection; the worker's while it is busy */
    uint64_t runs;           /* submitted so far */
    usec_t patience;
    size_t task_count;
    struct task tasks[];
};

/* `device` is NULL for a node collector. */
struct job *job_new(const struct plan *plan, const char *device, collector_set members);
/* Only while it is not busy. */
void job_free(struct job *job);

/* Submits it if it is idle and a collector is due in the poll of that wall-clock time. Returns whether it did. */
bool job_submit_if_due(struct job *job, struct workers *workers, usec_t poll_time, usec_t now);

bool job_found_device_answering(const struct job *job);
bool job_is_stalled(const struct job *job, usec_t now);

/* Takes new results from the slots, which invalidates earlier reports, and appends a report for each collector. */
void job_report(struct job *job, usec_t now, struct buffer *reports);
