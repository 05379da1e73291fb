/* Every counter that the driver offers, under its own name. */
#include "collectors/collector.h"

/* On mlx5 a port's set costs three or four firmware commands, and more for each set that is counted per process. */
#define PERIOD (15 * SECOND)

enum { LOST_COMMANDS = 4 };

/* The first four stand for the families that lib/rdma/counter_names.c makes as it meets names. */
static const struct family families[] = {
    {PER_PORT, COUNTER, "hca_port_hw_NAME_total", "A driver counter of the port.", {"index"}},
    {PER_PORT, GAUGE, "hca_port_hw_NAME", "A driver gauge of the port.", {"index"}},
    {PER_DEVICE, COUNTER, "hca_device_hw_NAME_total", "A driver counter of the whole device.", {"index"}},
    {PER_DEVICE, GAUGE, "hca_device_hw_NAME", "A driver gauge of the whole device.", {"index"}},
    /* Commands that the adapter never answered, where the driver counts them. */
    [LOST_COMMANDS] = {PER_DEVICE, FACT, "device_lost_commands"},
};

SHARE_FAMILY(fact_device_lost_commands, LOST_COMMANDS);

static void emit_set(struct collection *c, const struct driver_counters *set, int read_result)
{
    if (read_result < 0) {
        got(c, read_result, "hw_counters");
        return;
    }
    EACH_COUNTER (counter, set) {
        int r = counter->family ? counter->error : -E2BIG;

        if (r != -EOPNOTSUPP && got(c, r, counter->name))
            emit(c, counter->family, COUNT(counter->value), *counter->index ? LABELS(counter->index) : NULL);
    }
}

static void collect(struct collection *c)
{
    struct driver_counters *set = &c->device->driver_counters;
    const char *name = c->device->traits->lost_commands;

    emit_set(c, set, device_read_driver_counters(c->device));

    /* The reading, and not the total: it starts again when the driver does. */
    const struct driver_counter *lost = name ? driver_counter_find(set, name) : NULL;
    if (lost && lost->error == 0)
        emit(c, &families[LOST_COMMANDS], COUNT(lost->reading), NULL);
}

/* Whether a counter that wraps would get through a quarter of its range in PERIOD, at the pace that it has just had. */
static bool runs_fast(const struct driver_counters *set, usec_t elapsed)
{
    EACH_COUNTER (counter, set)
        if (counter->error == 0 && counter->wrap_bits != NEVER_WRAPS &&
            (double)counter->counter.step * PERIOD >
                (double)(UINT64_C(1) << (counter->wrap_bits - 2)) * (double)elapsed)
            return true;
    return false;
}

static void collect_port(struct collection *c, struct port *port)
{
    emit_set(c, &port->driver_counters, port_read_driver_counters(port));
    if (c->last_read_at != 0 && runs_fast(&port->driver_counters, c->now - c->last_read_at))
        retry(c, RETRY_NEXT_POLL);
}

static const struct collector_part parts[] = {
    {FAMILIES(families), .every = {PERIOD, 3}, .when = ON_LINK_CHANGE | SPARES_FIRMWARE, .collect = collect,
     .collect_port = collect_port},
};

const struct collector hw_counters_collector = {
    .name = "hw_counters",
    .help = "The driver's own counters, for each port and device",
    .scope = SCOPE_DEVICE,
    FAMILIES(families),
    PARTS(parts),
};
