#include "daemon/health/check.h"

#include <stdio.h>
#include <strings.h>

#include "daemon/health/facts.h"

#define CHECK(name) extern const struct check name##_check;
#include "daemon/health/checks/table.h"
#undef CHECK

#define CHECK(name) &name##_check,
const struct check *const checks[] = {
#include "daemon/health/checks/table.h"
};
#undef CHECK

const size_t check_count = LENGTH(checks);
_Static_assert(LENGTH(checks) <= MOST_CHECKS, "a check_set is too narrow");

int check_index(const char *name)
{
    for (size_t i = 0; i < check_count; i++)
        if (strcasecmp(name, checks[i]->name) == 0)
            return (int)i;
    return -ENOENT;
}

size_t check_place(const struct check *check)
{
    size_t place = 0;

    while (checks[place] != check)
        place++;
    return place;
}

const char *check_names(void)
{
#define CHECK(name) ", " #name
    static const char names[] =
#include "daemon/health/checks/table.h"
        ;

    return names + strlen(", ");
}

collector_set collectors_of_checks(void)
{
    collector_set found = collectors_of_facts();

    FOREACH (check, checks)
        for (size_t i = 0; i < MOST_EVIDENCE; i++) {
            found |= (*check)->evidence[i] ? collector_of(*(*check)->evidence[i]) : 0;
            found |= (*check)->also_reads[i] ? collector_of(*(*check)->also_reads[i]) : 0;
        }
    return found;
}
