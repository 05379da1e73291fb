/* Starts polls on time and publishes their results, from the event loop. */
#pragma once

#include <systemd/sd-event.h>

#include "daemon/poll/job.h"

struct scheduler;

/* The view stays valid until the next call. */
typedef void publisher(const struct view *view, void *data);

/* Begins the first poll at once. `plan` must outlive the scheduler. */
int scheduler_new(sd_event *event, const struct plan *plan, publisher *publish, void *data, struct scheduler **ret);

/* False if a worker is stuck in the kernel. The caller must then leave by _exit(), freeing neither plan nor host. */
bool scheduler_free(struct scheduler *scheduler);

/*
 * Makes whatever reads the family due in the next poll, unless it is backing off. `device` is as in a report: NULL for
 * the node, and not cleaned.
 */
void scheduler_read_again(struct scheduler *scheduler, const char *device, const struct family *family);

/* Lets publication keep clear of scrapes; see daemon/poll/cadence.h. */
void scheduler_note_scrape(struct scheduler *scheduler, usec_t now);
