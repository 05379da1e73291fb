/* Every counter that the driver offers, under its own name. */
#include "collectors/collector.h"

/* These stand for the families that lib/rdma/counter_names.c makes as it meets names. */
static const struct family families[] = {
    {PER_PORT, COUNTER, "hca_port_hw_NAME_total", "A driver counter of the port.", {"index"}},
    {PER_PORT, GAUGE, "hca_port_hw_NAME", "A driver gauge of the port.", {"index"}},
    {PER_DEVICE, COUNTER, "hca_device_hw_NAME_total", "A driver counter of the whole device.", {"index"}},
    {PER_DEVICE, GAUGE, "hca_device_hw_NAME", "A driver gauge of the whole device.", {"index"}},
};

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
    emit_set(c, &c->device->driver_counters, device_read_driver_counters(c->device));
}

static void collect_port(struct collection *c, struct port *port)
{
    emit_set(c, &port->driver_counters, port_read_driver_counters(port));
}

const struct collector hw_counters_collector = {
    .name = "hw_counters",
    .help = "The driver's own counters, for each port and device",
    .scope = SCOPE_DEVICE,
    FAMILIES(families),
    .collect = collect,
    .collect_port = collect_port,
};
