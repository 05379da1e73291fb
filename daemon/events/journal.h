/* Events in the log. Neither function waits for a reader. */
#pragma once

#include "daemon/events/event.h"

/* With a field for each of its members, to journald. */
int journal_send(const struct event *event);

/* That, if our log is the journal. Otherwise, or if that fails, its message goes to standard error. */
void log_event(const struct event *event);
