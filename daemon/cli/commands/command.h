/* What a command is. meson.build beside this file lists them; the first runs when none is named. */
#pragma once

#include "daemon/poll/job.h"

#define EXIT_USAGE 2
#define MAX_FLAG_TABLES 6

struct command {
    const char *name, *help;
    const char *operand; /* its placeholder, in brackets if optional; NULL if it takes none */
    const struct flag *flags[MAX_FLAG_TABLES + 1];
    int usage_status; /* the exit status for a bad command line; 0 means EXIT_USAGE */
    /* Returns the exit status. */
    int (*run)(struct plan *plan, const char *operand);
};

extern const struct command *const commands[];
extern const size_t command_count;
