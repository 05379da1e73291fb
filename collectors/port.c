/* Whether a port is up, and how fast. */
#include "collectors/collector.h"

enum { INFO, STATE, PHYSICAL_STATE, LID, SM_LID, LANES, RATE, LAYER, SPEED };

static const struct family families[] = {
    [INFO] = {PER_PORT,
              GAUGE,
              "hca_port_info",
              "The port's link layer, InfiniBand speed and Ethernet interface.",
              {"link_layer", "speed", "netdev"}},
    [STATE] = {PER_PORT, GAUGE, "hca_port_state", "Logical state: 1 down, 2 init, 3 armed, 4 active."},
    [PHYSICAL_STATE] = {PER_PORT, GAUGE, "hca_port_physical_state",
                        "Physical state: 2 polling, 3 disabled, 4 training, 5 link up, 6 recovering."},
    [LID] = {PER_PORT, GAUGE, "hca_port_lid", "The local identifier that the subnet manager gave the port."},
    [SM_LID] = {PER_PORT, GAUGE, "hca_port_sm_lid", "The subnet manager's local identifier."},
    [LANES] = {PER_PORT, GAUGE, "hca_port_lanes", "Width of the link while it is up."},
    [RATE] = {PER_PORT, GAUGE, "hca_port_rate_bytes_per_second",
              "Data rate of the link while it is up, after line encoding."},
    [LAYER] = {PER_PORT, FACT, "port_link_layer"},
    [SPEED] = {PER_PORT, FACT, "port_speed"},
};

SHARE_FAMILY(hca_port_info, INFO);
SHARE_FAMILY(hca_port_state, STATE);
SHARE_FAMILY(hca_port_physical_state, PHYSICAL_STATE);
SHARE_FAMILY(hca_port_lid, LID);
SHARE_FAMILY(hca_port_sm_lid, SM_LID);
SHARE_FAMILY(hca_port_lanes, LANES);
SHARE_FAMILY(hca_port_rate_bytes_per_second, RATE);
SHARE_FAMILY(fact_port_link_layer, LAYER);
SHARE_FAMILY(fact_port_speed, SPEED);

static void emit_lid(struct collection *c, const struct family *family, int lid, const char *file)
{
    if (got_optional(c, lid, file) && lid_is_unicast(lid))
        emit(c, family, COUNT((uint64_t)lid), NULL);
}

/* Several collectors share the rate, which is read only now and then. */
static void collect_rate(struct collection *c, struct port *port, struct port_rate *rate)
{
    if (c->asked)
        port_forget_rate(port);
    if (!got(c, port_rate(port, rate), "rate"))
        return;
    c->builder->read_at = MIN(port->memory.rate_read_at, c->now);
    if (rate->lanes > 0)
        emit(c, &families[LANES], COUNT(rate->lanes), NULL);
    if (rate->bytes_per_second > 0)
        emit(c, &families[RATE], REAL(rate->bytes_per_second), NULL);
    c->builder->read_at = c->now;
}

static void collect_port(struct collection *c, struct port *port)
{
    const struct port_status *status = port_status(port);
    struct port_rate rate = {.speed = SPEED_UNKNOWN};
    const char *link_layer;

    if (got(c, status->state, "state"))
        emit(c, &families[STATE], COUNT((uint64_t)status->state), NULL);
    if (got(c, status->physical_state, "phys_state"))
        emit(c, &families[PHYSICAL_STATE], COUNT((uint64_t)status->physical_state), NULL);
    emit_lid(c, &families[LID], status->lid, "lid");
    emit_lid(c, &families[SM_LID], status->sm_lid, "sm_lid");

    if (port_is_up(status))
        collect_rate(c, port, &rate);

    /* It comes from memory, so reading it must not pass for an answer from the adapter. */
    int r = port_read_link_layer(port, &link_layer);
    if (r < 0)
        got_optional(c, r, "link_layer");
    emit(c, &families[INFO], COUNT(1),
         LABELS(if_known(link_layer), link_speed_name(rate.speed), if_known(status->netdev)));
    emit(c, &families[LAYER], COUNT(port_link_layer(port)), NULL);
    emit(c, &families[SPEED], COUNT(rate.speed), NULL);
}

const struct collector port_collector = {
    .name = "port",
    .help = "State, LID, width and data rate of each port",
    .scope = SCOPE_DEVICE,
    .on_virtual_functions = true,
    FAMILIES(families),
    .collect_port = collect_port,
};
