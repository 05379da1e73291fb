/* Turns each verdict, and the facts behind it, into events. It does no input or output, and reads no clock. */
#pragma once

#include "daemon/events/observation.h"
#include "daemon/health/history/edits.h"

/* Call once what the last daemon saw has been loaded. */
void observer_start(struct observer *observer, const struct moment *moment, const char *version);
void observer_look(struct observer *observer, const struct health *health);
void observer_stop(struct observer *observer, const struct moment *moment);

/* `report` is what history_edit() had to say. */
void observer_note_edit(struct observer *observer, const struct moment *moment, const struct edit *edit,
                        const char *report);
