/* One piece of work at a time that must not run on the event loop, with its end reported there. */
#pragma once

#include <systemd/sd-event.h>

#include "daemon/poll/workers.h"

struct background {
    struct work work;
    void (*run)(void *data);    /* on a thread of its own */
    void (*finish)(void *data); /* on the event loop */
    void *data;
    bool under_way; /* from background_start() until finish() is called */
    struct workers *workers;
    sd_event_source *progress;
};

/* The caller has set `run`, `finish` and `data`. */
int background_attach(struct background *background, sd_event *event);
/* Does nothing while it is under way. */
void background_start(struct background *background);
/*
 * Blocks until nothing is under way, calling finish() as the loop would, or until the monotonic clock reaches
 * `deadline`. Returns whether all has ended.
 */
bool background_await(struct background *background, usec_t deadline);
/* False if it is still running, in which case nothing that it touches may be freed. */
bool background_done(struct background *background);
