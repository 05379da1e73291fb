#include <fcntl.h>
#include <malloc.h>
#include <stdio.h>

#include "daemon/cli/arguments.h"
#include "daemon/cli/help.h"
#include "daemon/cli/settings.h"
#include "daemon/version.h"
#include "lib/util/log.h"

static void set_up_process(void)
{
    /* A closed standard stream would lend its number to a socket, which would then get the log. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            (void)open("/dev/null", O_RDWR);

    /* Workers allocate what the loop frees, and an arena for each would keep memory that one needs only once. */
    mallopt(M_ARENA_MAX, 1);
}

int main(int argc, char **argv)
{
    CLEANUP(host_done) struct host host = {0};
    struct invocation invocation;
    struct plan plan;

    set_up_process();
    log_open();

    int r = parse_arguments(argc, argv, &invocation);
    const struct command *command = invocation.command;
    if (r == 0 && invocation.wants_help) {
        print_help(invocation.named_command ? command : NULL);
        return EXIT_SUCCESS;
    }
    if (r == 0 && invocation.wants_version) {
        puts("hca_exporter " VERSION " (" REVISION ")");
        return EXIT_SUCCESS;
    }
    if (r < 0 || settings_make_plan(&host, &plan) < 0)
        return command->usage_status ? command->usage_status : EXIT_USAGE;
    return command->run(&plan, invocation.operand);
}
