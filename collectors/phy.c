/* The physical layer of InfiniBand ports, from the registers of NVIDIA's firmware. */
#include <math.h>
#include <stdio.h>

#include "collectors/module.h"
#include "collectors/physical.h"
#include "collectors/registers.h"
#include "collectors/totals.h"
#include "lib/phy/drop.h"
#include "lib/phy/module_page.h"
#include "lib/phy/registers.h"

struct port_state {
    struct bit_errors last;
    uint64_t last_changes; /* of the link, at that reading */
    /* Empty until they are known. */
    struct lane_map lane_map;
    struct fec_histogram bins;
};

/* A link may run on fewer lanes than its port has. 0 if unknown. */
static unsigned active_lanes(struct port *port)
{
    struct port_rate rate;

    return port_rate(port, &rate) == 0 ? MIN(rate.lanes, MAX_PORT_LANES) : 0;
}

static void read_bit_errors(struct collection *c, struct port *port)
{
    struct port_state *state = c->port_state;
    const struct bit_errors before = state->last;
    bool is_same_link = state->last_changes == port->memory.changes;
    const struct bit_errors *now = &state->last;
    struct mad_data data;
    int r = read_register(port, REGISTER_BIT_ERRORS, &data);

    if (r == 0 && (r = bit_errors_parse(&data, &state->last)) == 0) {
        state->last_changes = port->memory.changes;
        /* Taken for a clear, one false fall would be counted all over again. The next reading settles it. */
        if (is_same_link && !bit_errors_can_follow(&before, now)) {
            state->last = (struct bit_errors){0};
            r = -EBADMSG;
        }
    }
    if (!got_register(c, r, "its bit errors"))
        return;

    double ratio = is_same_link ? bit_errors_ratio(&before, now) : NAN;
    emit_lane_errors(c, NULL, now->lanes, isnan(ratio) ? NULL : before.lanes, active_lanes(port));
    emit(c, &phy_families[PHY_RAW_RATIO], REAL(ratio), NULL);
    emit_total(c, &phy_families[PHY_RECEIVED_BYTES], now->bits / 8, NEVER_WRAPS, NULL);
    emit_total(c, &phy_families[PHY_EFFECTIVE_ERRORS], now->effective, NEVER_WRAPS, NULL);
    if (now->has_symbol)
        emit_total(c, &phy_families[PHY_SYMBOL_ERRORS], now->symbol, NEVER_WRAPS, NULL);
}

static void read_last_drop(struct collection *c, struct port *port)
{
    struct mad_data data;
    struct drop drop = {0};
    int r = read_register(port, REGISTER_LAST_DROP, &data);

    if (got_register(c, r < 0 ? r : drop_parse(&data, &drop), "the reason for its last drop")) {
        emit(c, &phy_families[PHY_LAST_DROP], COUNT(1), LABELS(drop_cause_names[drop.cause], link_end_names[drop.end]));
        emit_keyed(c, &phy_families[PHY_DROP_REASON], (int)drop.cause, COUNT(1), LABELS(if_known(drop.words)));
    } else if (r < 0 && c->retry != RETRY_AFTER_QUIET && registers_may_open(port)) {
        emit(c, &phy_families[PHY_DROP_AWAITED], COUNT(1), NULL);
    }
}

static void read_bins(struct collection *c, struct port *port)
{
    struct fec_histogram *bins = &((struct port_state *)c->port_state)->bins;
    struct mad_data data;
    int r = read_register(port, REGISTER_HISTOGRAM_BINS, &data);

    *bins = (struct fec_histogram){0};
    got_register(c, r < 0 ? r : histogram_parse_bins(&data, bins), "its histogram's bins");
}

static uint64_t histogram_sign(struct collection *c, struct port *port)
{
    return register_access_sign(c, port) << 8 | ((struct port_state *)c->port_state)->bins.count;
}

static void read_histogram(struct collection *c, struct port *port)
{
    struct fec_histogram histogram = ((struct port_state *)c->port_state)->bins;
    struct mad_data data;
    int r = histogram.count > 0 ? read_register(port, REGISTER_HISTOGRAM, &data) : -ENODATA;

    if (got_register(c, r < 0 ? r : histogram_parse_counts(&data, &histogram), "its histogram"))
        emit_histogram(c, NULL, &histogram);
}

static void read_status(struct collection *c, struct port *port)
{
    struct mad_data data;
    char code[sizeof("-2147483648")];
    int r = read_register(port, REGISTER_STATUS, &data);

    if (r == 0)
        r = status_parse(&data);
    if (!got_register(c, MIN(r, 0), "its diagnosis"))
        return;
    snprintf(code, sizeof(code), "%d", r);
    emit_diagnosis(c, NULL, diagnose_status((unsigned)r), code);
}

static void read_lane_map(struct collection *c, struct port *port)
{
    struct lane_map *map = &((struct port_state *)c->port_state)->lane_map;
    struct mad_data data;
    int r = read_register(port, REGISTER_LANE_MAP, &data);

    *map = (struct lane_map){0};
    got_register(c, r < 0 ? r : lane_map_parse(&data, map), "its lane map");
}

static void read_module(struct collection *c, struct port *port)
{
    struct lane_map map = ((struct port_state *)c->port_state)->lane_map;
    struct transceiver module;
    struct mad_data data;
    int r = read_register(port, REGISTER_MODULE, &data);

    if (r == 0) {
        map.count = MIN(map.count, active_lanes(port));
        r = module_page_parse(&data, &map, &module);
    }
    if (!got_register(c, r, "its module"))
        return;
    emit_module(c, NULL, &module);
    /* Plain copper measures nothing, and its name is good until the link changes. */
    if (module_page_is_constant(&data))
        retry(c, RETRY_ON_CHANGE);
}

static void read_retransmissions(struct collection *c, struct port *port)
{
    uint64_t counts[RETRANSMISSION_COUNTS] = {0};
    struct mad_data data;
    int r = read_register(port, REGISTER_RETRANSMISSIONS, &data);

    if (got_register(c, r < 0 ? r : retransmissions_parse(&data, counts), "its retransmissions"))
        for (size_t i = 0; i < RETRANSMISSION_COUNTS; i++)
            emit_total(c, &phy_families[PHY_CODEWORDS_RECEIVED + i], counts[i], NEVER_WRAPS, NULL);
}

#define ROUTINE(minutes) .every = {(minutes)*MINUTE, (minutes)*12}, .when = WHILE_LINK_UP | IN_SPARE_POLL

/* With the FEC counts that link_errors reads, these make four commands a minute. */
static const struct collector_part parts[] = {
    {.when = WHILE_LINK_UP, REGISTER_RETRIES, .sign = register_doubts_sign, .collect_port = find_register_access},
    {PHY_ROWS(PHY_LAST_DROP, PHY_DROP_AWAITED), .when = ON_LINK_CHANGE, READS_REGISTER, .collect_port = read_last_drop},
    {PHY_ROWS(PHY_LANE_ERRORS, PHY_SYMBOL_ERRORS), ROUTINE(1), READS_REGISTER, .collect_port = read_bit_errors},
    {PHY_ROWS(PHY_DIAGNOSIS, PHY_DIAGNOSIS), ROUTINE(2), READS_REGISTER, .collect_port = read_status},
    {.when = WHILE_LINK_UP, READS_REGISTER, .collect_port = read_bins},
    {PHY_ROWS(PHY_HISTOGRAM, PHY_REPAIRABLE), ROUTINE(2), REGISTER_RETRIES, .sign = histogram_sign,
     .collect_port = read_histogram},
    {.when = WHILE_LINK_UP, READS_REGISTER, .collect_port = read_lane_map},
    {FAMILIES(module_families), ROUTINE(2), READS_REGISTER, .collect_port = read_module},
    {PHY_ROWS(PHY_CODEWORDS_RECEIVED, PHY_CODEWORDS_RESENT), ROUTINE(2), READS_REGISTER,
     .collect_port = read_retransmissions},
};

const struct collector phy_collector = {
    .name = "phy",
    .help = "Bit errors, FEC histogram, module and firmware's diagnosis of each NVIDIA InfiniBand port",
    .scope = SCOPE_DEVICE,
    FAMILIES(phy_families),
    .port_state_size = sizeof(struct port_state),
    PARTS(parts),
};
