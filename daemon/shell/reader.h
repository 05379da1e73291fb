/* Where no daemon runs, a process that reads for all of one user's `top`s, and ends soon after the last. */
#pragma once

#include "daemon/poll/job.h"
#include "lib/util/json.h"

/* Zeroed, with `plan` set, it is ready. */
struct reader {
    struct plan *plan;
    char path[96];
    unsigned starts; /* since it last answered */
    usec_t started_at;
};

/* Asks for a frame, and starts the process if need be. -EAGAIN meanwhile, and -ECHILD if it will not start. */
int reader_ask(struct reader *reader, usec_t timeout, json_object **ret);
