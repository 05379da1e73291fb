/*
 * The one reader behind every `top`. While someone keeps asking, it reads traffic once a second and makes one frame of
 * JSON for all of them. The states and the other counters come from the polls. At other times it does nothing.
 */
#pragma once

#include <systemd/sd-event.h>

#include "daemon/health/facts.h"
#include "daemon/poll/scheduler.h"

/* How long it goes on after the last request. */
#define WATCH_LINGER (3 * SECOND)

struct watch;

/* `plan` must outlive it. NULL without memory. */
struct watch *watch_new(sd_event *event, const struct plan *plan);
/* False if a read is stuck in the kernel, as with scheduler_free(). */
bool watch_free(struct watch *watch);

/* Call with the facts of each view. They must stay valid until the next call. */
void watch_publish(struct watch *watch, const struct facts *facts, struct scheduler *scheduler);

/* The latest frame, whose `sequence` is 0 until there are rates. `next_at` says when to ask again. */
const struct buffer *watch_frame(struct watch *watch);

/* The collectors that a frame draws on. */
collector_set collectors_of_watch(void);
