/* Whether a link has all its lanes. */
#include "daemon/health/checks/rates.h"

USES_FAMILIES(hca_port_lanes, hca_port_enabled_lanes, hca_port_best_lanes, hca_port_enabled_rate_bytes_per_second);

/* Fewer lanes are no fault if they carry all that is asked for, or that the card can. */
static bool suffices(const struct subject *s)
{
    if (s->expected.rate > 0)
        return has_rate(s->port, s->expected.rate);
    return may_be_half_rate_card(s) ||
           s->port->rate >= fact_of(s, hca_port_enabled_rate_bytes_per_second).value * NEARLY_ALL;
}

static void judge_port(const struct subject *s)
{
    const struct port_facts *port = s->port;
    bool by_rule = s->expected.lanes > 0;
    double wanted = by_rule ? (double)s->expected.lanes : fact_of(s, hca_port_enabled_lanes).value;
    const char *source =
        wanted < fact_of(s, hca_port_best_lanes).value ? "both ends have enabled" : "both ends support";

    if (port->lanes < wanted && (by_rule || !suffices(s))) {
        note_shortfall(s, wanted, by_rule);
        fault(s, "runs on %g lane%s; %s %g.%s Reseat or replace the cable.", port->lanes, plural(port->lanes),
              by_rule ? "the configuration expects" : source, wanted, CABLING(s));
    } else if (is_known(port->lanes) && is_known(wanted)) {
        pass(s);
    } else if (port->layer != LAYER_INFINIBAND && !by_rule) {
        not_applicable(s);
    } else if (is_known(port->lanes)) {
        judge_without_survey(s, port->lanes);
    } else {
        cannot_make(s, "a port's width cannot be read");
    }
}

const struct check link_width_check = {
    .name = "link_width",
    .finds = "Fewer lanes than both ends have enabled, or than configured",
    .advice = "Reseat or replace the cable",
    .severity = STATUS_WARNING,
    .judge_port = judge_port,
    .occasion = WITH_LINK,
    .evidence = {&hca_port_lanes},
    .also_reads = {&hca_port_enabled_lanes},
    .state_size = sizeof(struct shortfall),
    .saved = saved_shortfall,
};
