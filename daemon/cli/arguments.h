/* The command line, parsed against the tables of flags. */
#pragma once

#include "daemon/cli/commands/command.h"

struct invocation {
    const struct command *command; /* set even on failure, whose exit status depends on it */
    const char *operand;
    bool named_command, wants_help, wants_version;
};

/* Stores each flag's value in its target. Logs one line on failure. */
int parse_arguments(int argc, char **argv, struct invocation *ret);
