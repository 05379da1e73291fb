#include "daemon/cli/commands/command.h"

#define COMMAND(name) extern const struct command name##_command;
#include "daemon/cli/commands/table.h"
#undef COMMAND

#define COMMAND(name) &name##_command,
const struct command *const commands[] = {
#include "daemon/cli/commands/table.h"
};

const size_t command_count = LENGTH(commands);
