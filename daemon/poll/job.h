/* Collectors that run one after another on a worker, and the slots through which their results come back. */
#pragma once

#include "daemon/poll/instance.h"
#include "daemon/poll/view.h"
#include "daemon/poll/workers.h"

/* What to poll and how often. Workers never read it, so the loop may change the intervals at any time. */
struct plan {
    const struct host *host;
    collector_set enabled;
    usec_t interval;
    usec_t collector_intervals[MOST_COLLECTORS]; /* 0: the collector's own */
    bool only_once;
};

/* What the loop has of one part. */
struct published {
    struct block *block;
    bool logged_problem, logged_failure;
    usec_t expires_at; /* which tells when another poll has confirmed the block */
    unsigned clean_polls;
};

struct task {
    size_t collector;

    /* The worker's while the job is busy. */
    struct instance instance;
    struct task_order order;

    /* The loop's. */
    usec_t last_poll; /* wall clock */
    part_set asked;
    struct published *published;
};

struct job {
    struct work work;
    const struct plan *plan;
    struct device *device;
    struct poll_context poll;      /* the worker's while it is busy */
    struct buffer polled;          /* likewise */
    _Atomic uint64_t link_changes; /* as of the end of its last run */
    _Atomic usec_t allowed_wait;   /* in this run, on top of its patience */
    usec_t last_wait;              /* in the run before, which has made this one late */
    bool logged_stall;
    uint64_t runs; /* submitted so far */
    usec_t patience;
    size_t task_count;
    struct task tasks[];
};

/* The poll in hand. */
struct poll_tick {
    usec_t poll_time;        /* wall clock */
    uint64_t device_changes; /* as in struct poll_context */
};

/* `device` is NULL for a node collector. */
struct job *job_new(const struct plan *plan, const char *device, collector_set members);
/* Only while it is not busy. */
void job_free(struct job *job);

/*
 * Submits it if it is idle and a collector is due, and returns whether it did. `leader` is the device's poll, which
 * must be idle, if this job follows that in the background; otherwise NULL.
 */
bool job_submit_if_due(struct job *job, const struct job *leader, struct workers *workers,
                       const struct poll_tick *tick);
/* Makes the parts that read the family due in the next poll. */
void job_read_again(struct job *job, const struct family *family);

bool job_found_device_answering(const struct job *job);
bool job_is_stalled(const struct job *job, usec_t now);

/* Takes new results from the slots, which invalidates earlier reports, and appends a report for each part. */
void job_report(struct job *job, const struct job *leader, usec_t now, struct buffer *reports);
