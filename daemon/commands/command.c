#include "daemon/commands/command.h"

#define COMMAND(name) extern const struct command name##_command;
#include "daemon/commands/table.h"
#undef COMMAND

#define COMMAND(name) &name##_command,
const struct command *const commands[] = {
#include "daemon/commands/table.h"
};

const size_t command_count = LENGTH(commands);
