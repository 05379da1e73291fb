/* Forgets that a port was in use, or that an adapter was there. */
#include "daemon/cli/commands/command.h"
#include "daemon/cli/daemon.h"

static int run(struct plan *plan, const char *target)
{
    return edit_history(plan->host, (struct edit){EDIT_RETIRE, target});
}

const struct command retire_command = {
    .name = "retire",
    .help = "Take a port or adapter out of use, until it is seen active again",
    .operand = "DEVICE[:PORT]",
    .run = run,
};
