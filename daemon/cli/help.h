/* --help, made from the tables of commands, collectors and flags. */
#pragma once

#include "daemon/cli/commands/command.h"

/* For one command, or with NULL for all. */
void print_help(const struct command *only);
