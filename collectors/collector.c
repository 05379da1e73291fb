#include "collectors/collector.h"

#include <stdio.h>

#include "lib/util/log.h"
#include "lib/util/shortage.h"

#define COLLECTOR(name) extern const struct collector name##_collector;
#include "collectors/table.h"
#undef COLLECTOR

#define COLLECTOR(name) &name##_collector,
const struct collector *const collectors[] = {
#include "collectors/table.h"
};

const size_t collector_count = LENGTH(collectors);
_Static_assert(LENGTH(collectors) < MOST_COLLECTORS, "a collector_set is too narrow");

bool full_virtual_functions;

int collector_index(const char *name)
{
    for (size_t i = 0; i < collector_count; i++)
        if (equal(collectors[i]->name, name))
            return (int)i;
    return -ENOENT;
}

bool got(struct collection *c, int result, const char *what)
{
    if (result >= 0) {
        c->readings++;
        return true;
    }
    if (is_want_of_descriptors(result))
        shortage_note(result);
    if (c->errors++ > 0)
        return false;
    if (c->port)
        snprintf(c->problem, sizeof(c->problem), "%.100s of port %d: %s", what, c->port->number, error_text(result));
    else
        snprintf(c->problem, sizeof(c->problem), "%.100s: %s", what, error_text(result));
    return false;
}

bool got_optional(struct collection *c, int result, const char *what)
{
    return result != -ENOENT && result != -EOPNOTSUPP && got(c, result, what);
}

void begin_wait(struct collection *c, usec_t longest)
{
    if (c->allowed_wait)
        *c->allowed_wait += longest;
}

void end_wait(struct collection *c, usec_t longest, usec_t taken)
{
    if (c->allowed_wait)
        *c->allowed_wait -= longest - MIN(taken, longest);
}

bool collector_suits(const struct collector *collector, const struct device *device)
{
    return !device->is_virtual || collector->on_virtual_functions || full_virtual_functions;
}
