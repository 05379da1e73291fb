/* One-shot timers on the event loop's monotonic clock. */
#pragma once

#include <systemd/sd-event.h>

#include "lib/util/clock.h"

/* The timer starts unarmed. */
static inline int timer_new(sd_event *event, sd_event_source **ret, sd_event_time_handler_t handler, void *data)
{
    /* An accuracy of 0 would mean 250 ms of slack. */
    int r = sd_event_add_time(event, ret, CLOCK_MONOTONIC, NEVER, 1, handler, data);

    return r < 0 ? r : sd_event_source_set_enabled(*ret, SD_EVENT_OFF);
}

static inline void timer_arm(sd_event_source *timer, usec_t at)
{
    (void)sd_event_source_set_time(timer, at);
    (void)sd_event_source_set_enabled(timer, SD_EVENT_ONESHOT);
}
