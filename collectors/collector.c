#include "collectors/collector.h"

#include <stdio.h>

#include "lib/util/log.h"

/* Of one collector on one device. The ports that come after are left out. */
#define MAX_SERIES_PER_RUN 100000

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

static int allocate_state(struct instance *instance, size_t port_count)
{
    const struct collector *collector = instance->collector;
    size_t missing = port_count * collector->port_state_size - instance->port_states.size;

    if (!instance->state && collector->state_size > 0 && !(instance->state = calloc(1, collector->state_size)))
        return -ENOMEM;
    if (missing > 0) {
        char *added = buffer_reserve(&instance->port_states, missing);

        if (!added)
            return -ENOMEM;
        memset(added, 0, missing);
        instance->port_states.size += missing;
    }
    return 0;
}

static void collect_ports(struct instance *instance, struct collection *c)
{
    const struct collector *collector = instance->collector;
    struct device *device = c->device;

    if (device->ports_error < 0) {
        got_optional(c, device->ports_error, "the list of ports");
        return;
    }
    for (size_t i = 0; i < device->port_count; i++) {
        c->port = device->ports[i];
        c->builder->port = c->port->number;
        if (collector->port_state_size > 0)
            c->port_state = instance->port_states.data + i * collector->port_state_size;
        if (BUFFER_COUNT(&c->builder->samples, struct sample) >= MAX_SERIES_PER_RUN) {
            got(c, -E2BIG, "the series");
            return;
        }
        if (port_is_present(c->port))
            collector->collect_port(c, c->port);
    }
}

bool collector_suits(const struct collector *collector, const struct device *device)
{
    return !device->is_virtual || collector->on_virtual_functions || full_virtual_functions;
}

struct block *instance_run(struct instance *instance, struct collection *c)
{
    const struct collector *collector = instance->collector;
    struct device *device = c->device;

    if (allocate_state(instance, device ? device->port_count : 0) < 0)
        return NULL;
    c->state = instance->state;
    c->builder->read_at = c->now = monotonic_now();
    if (device)
        builder_set_device(c->builder, device->name);
    if (!device || (device_is_present(device) && collector_suits(collector, device))) {
        if (collector->collect)
            collector->collect(c);
        if (device && collector->collect_port)
            collect_ports(instance, c);
    }

    struct outcome *outcome = &instance->outcome;
    outcome->duration = monotonic_now() - c->now;
    outcome->errors += c->errors;
    outcome->failed = c->errors > 0 && c->readings == 0;
    if (!outcome->failed)
        outcome->succeeded_at = clock_read(CLOCK_REALTIME);

    struct block *block = builder_seal(c->builder, c->problem);
    if (block)
        block->outcome = *outcome;
    return block;
}

void instance_done(struct instance *instance)
{
    if (instance->state && instance->collector->release)
        instance->collector->release(instance->state);
    free(TAKE(instance->state));
    buffer_done(&instance->port_states);
}
