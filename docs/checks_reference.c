/* Prints check-list.md from the checks' descriptors. */
#include <stdio.h>

#include "daemon/health/check.h"

static const char *const waits[] = {
    [WAIT_HOLD] = "hold", [WAIT_NONE] = "none", [WAIT_GRACE] = "hold, grace", [WAIT_RELOAD] = "hold, grace"};

static void print_checks(void)
{
    printf("| Check | Finds | Severity | Waits for | What to do |\n|---|---|---|---|---|\n");
    FOREACH_N (place, checks, check_count) {
        const struct check *check = *place;

        printf("| `%s` | %s | %s | %s | %s |\n", check->name, check->finds,
               check->severities ? check->severities : status_name(check->severity), waits[check->wait], check->advice);
    }
}

static void print_keys(void)
{
    printf("| Check | Key | Default | Meaning |\n|---|---|---|---|\n");
    FOREACH_N (check, checks, check_count)
        for (const struct check_key *key = (*check)->keys; key && key->name; key++)
            printf(key->preset ? "| `%s` | `%s` | `%s` | %s |\n" : "| `%s` | `%s` | %s | %s |\n", (*check)->name,
                   key->name, key->preset ? key->preset : "none", key->help);
}

int main(void)
{
    printf("# The checks\n\n"
           "<!-- Made from the checks' descriptors by scripts/update-generated. -->\n\n"
           "[The verdict](checks.md) explains severities, the hold time and the grace period.\n\n");
    print_checks();
    printf("\n## Thresholds\n\n"
           "These keys go under `thresholds` in the [configuration](configuration.md), as in\n"
           "`thresholds: {link_flap: {critical: 5}}`.\n\n");
    print_keys();
    return EXIT_SUCCESS;
}
