#include "daemon/cli/help.h"

#include <stdio.h>

#include "daemon/cli/settings.h"

#define TERM_WIDTH 36

static void print_term(const char *prefix, const char *name, const char *joint, const char *rest)
{
    int width = printf("  %s%s%s%s", prefix, name, rest ? joint : "", rest ? rest : "");

    if (width >= TERM_WIDTH) {
        putchar('\n');
        width = 0;
    }
    printf("%*s", TERM_WIDTH - width, "");
}

static void print_flags(const struct flag *flag)
{
    for (; flag && flag->name; flag++) {
        print_term("--", flag->name, "=", flag->argument);
        fputs(flag->help, stdout);
        if (flag->preset)
            printf(" (default: %s)", flag->preset);
        putchar('\n');
    }
}

void print_help(const struct command *only)
{
    printf("Usage: hca_exporter [COMMAND] [FLAGS]\n\n"
           "Exports the state and counters of InfiniBand and RoCE adapters to Prometheus.\n\nCommands:\n");
    FOREACH_N (command, commands, command_count)
        if (!only || only == *command) {
            print_term("", (*command)->name, " ", (*command)->operand);
            puts((*command)->help);
        }
    FOREACH_N (command, commands, command_count)
        if ((!only || only == *command) && (*command)->flags[0]) {
            printf("\nFlags of %s:\n", (*command)->name);
            for (const struct flag *const *table = (*command)->flags; *table; table++)
                print_flags(*table);
        }

    printf("\nFlags of every command:\n");
    print_flags(general_flags);
    print_term("--", "version", "", NULL);
    printf("Print the version\n\nCollectors (--no-collector.NAME turns one off):\n");
    FOREACH_N (collector, collectors, collector_count) {
        print_term("--collector.", (*collector)->name, "", NULL);
        printf("%s%s\n", (*collector)->help, (*collector)->off_by_default ? " (off by default)" : "");
        print_flags((*collector)->flags);
    }
}
