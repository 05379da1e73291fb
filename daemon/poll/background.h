/* One piece of work at a time that must not run on the event loop, with its end reported there. */
#pragma once

#include <systemd/sd-event.h>

#include "daemon/poll/workers.h"

struct errand {
    struct work work;
    void (*run)(void *data);    /* on a thread of its own */
    void (*finish)(void *data); /* on the event loop */
    void *data;
    bool under_way; /* from errand_start() until finish() is called */
    struct workers *workers;
    sd_event_source *progress;
};

/* The caller has set `run`, `finish` and `data`. */
int errand_attach(struct errand *errand, sd_event *event);
/* Does nothing while it is under way. */
void errand_start(struct errand *errand);
/* False if it is still running, in which case nothing that it touches may be freed. */
bool errand_done(struct errand *errand);
