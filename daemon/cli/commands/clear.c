/* Forgets a device's or a port's flaps and errors. */
#include "daemon/cli/commands/command.h"
#include "daemon/cli/daemon.h"

static int run(struct plan *plan, const char *target)
{
    return edit_history(plan->host, (struct edit){EDIT_CLEAR, target});
}

const struct command clear_command = {
    .name = "clear",
    .help = "After a repair: forget flaps and errors, and release latched findings",
    .operand = "[DEVICE[:PORT]]",
    .run = run,
};
