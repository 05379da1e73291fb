/* A single poll, for the commands that do not stay. */
#pragma once

#include "daemon/poll/job.h"

/* Returns an exit status. */
typedef int view_consumer(const struct view *view, void *data);

/*
 * Polls once, giving up on what is stuck, and returns what `consume` does, or `failure_status`. All of it happens in a
 * child, which is left behind if need be: a process with a thread stuck in the kernel cannot exit.
 */
int poll_once(struct plan *plan, view_consumer *consume, void *data, int failure_status);

/* The same with a child that holds none of our standard streams, so that not even a killed one delays a reader. */
int poll_once_quietly(struct plan *plan, view_consumer *consume, void *data, int failure_status);
