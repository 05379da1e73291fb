/*
 * Threads for all that can block. One is enough while work is quick; more start only when it drags, so that a read
 * stuck in the kernel holds up nothing else. Every function here belongs to the event loop's thread.
 */
#pragma once

#include <stdatomic.h>
#include <sys/queue.h>
#include <systemd/sd-event.h>

#include "lib/util/base.h"
#include "lib/util/clock.h"

struct work {
    void (*run)(struct work *work);
    /* From workers_submit() until run() has returned. Meanwhile all that it touches is the worker's. */
    atomic_bool busy;
    _Atomic usec_t started_at; /* 0 while it is queued */
    STAILQ_ENTRY(work) queue;
};

struct workers;

struct workers *workers_new(sd_event *event);
/* False if a thread is stuck, in which case nothing that its work touches may be freed. */
bool workers_free(struct workers *workers);

/* Queues work. Follow a batch with workers_start(), which sees it through. */
void workers_submit(struct workers *workers, struct work *work);
void workers_start(struct workers *workers);

/* An eventfd that is written whenever work ends with the queue empty, while `wanted` is set. */
int workers_progress_fd(const struct workers *workers);
void workers_want_progress(struct workers *workers, bool wanted);
