/*
 * A child process for work that may hang in an adapter's firmware. A process with a thread stuck in the kernel cannot
 * exit, so the parent must be able to leave it behind.
 */
#pragma once

#include "lib/util/base.h"
#include "lib/util/clock.h"

struct child {
    pid_t pid;   /* 0 in the child itself */
    int channel; /* a pipe from the child to its parent */
};

/* Returns in both processes. The child dies with its parent. */
int child_start(struct child *child);

/* In the child. Whoever reads our output waits for every holder of it to let go, which a hung child cannot. */
void child_release_streams(bool keep_standard_error);
/* In the child. A message of up to PIPE_BUF bytes arrives in one piece. */
int child_send(const struct child *child, const void *message, size_t size);

/* `timeout` may be NEVER. -ETIMEDOUT, or -EPIPE if the child has ended. */
int child_receive(const struct child *child, void *message, size_t size, usec_t timeout);
/* The parent ends with one of these. The first returns the status that waitpid() gives. */
int child_wait(struct child *child);
void child_abandon(struct child *child);
