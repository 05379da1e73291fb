/* The checks on a port's state and rate. */
#include <stdio.h>

#include "daemon/health/history/trends.h"
#include "daemon/health/judge.h"
#include "lib/util/units.h"

/* Rates that ought to be equal may have been rounded differently. */
#define NEARLY 0.999

struct cabling cabling_of(const struct subject *s)
{
    struct cabling cabling = {""};

    if (*s->past->peer)
        snprintf(cabling.text, sizeof(cabling.text), " %s to %s.",
                 s->port && s->port->peer_port ? "Cabled" : "Last cabled", s->past->peer);
    return cabling;
}

static void check_state(const struct subject *s)
{
    const struct port_facts *port = s->port;
    bool expected = s->expected.use == USE_ACTIVE;

    if (!port) {
        fault(s, CHECK_PORT_STATE, STATUS_CRITICAL,
              "is expected to be active, but the adapter has no such port. Check the configuration.");
    } else if (!is_known(port->state)) {
        cannot_make(s, CHECK_PORT_STATE, "a port's state cannot be read");
        doubt(s, CHECK_PORT_STATE, "has a state that cannot be read.");
    } else if (port_is_active(port)) {
        pass(s, CHECK_PORT_STATE);
    } else if (port_has_link(port) && port_layer(port) == LAYER_INFINIBAND) {
        fault(s, CHECK_PORT_STATE, STATUS_CRITICAL,
              "has a link but stays in %s; a subnet manager should have made it active.%s "
              "Check that one is running and can reach this port.",
              port_state_name(port), CABLING(s));
    } else if (expected || was_in_use(s->past, port)) {
        fault(s, CHECK_PORT_STATE, STATUS_CRITICAL, "is %s%s%s; it %s.%s Check %s%s%s%s.",
              port_has_link(port) ? "not active" : "down", equal(port_state_name(port), "Down") ? "" : ", in state ",
              equal(port_state_name(port), "Down") ? "" : port_state_name(port),
              expected ? "is expected to be active" : "was active before", CABLING(s),
              port_layer(port) == LAYER_ETHERNET ? "the interface, the cable and the switch port"
                                                 : "the cable and the switch port",
              expected ? "" : ", or ", expected ? "" : RUN_CLEAR(s), expected ? "" : " if it is down on purpose");
    } else if (s->health->single_poll && !s->record->remembered) {
        cannot_make(s, CHECK_PORT_STATE, "no history or configuration says whether a down port should be up");
    } else if (s->settled) {
        /* Down, and no fault. When it comes up, its time in Init is to be waited out like any other port's. */
        s->streaks[CHECK_PORT_STATE] = (struct streak){0};
    }
}

/* "4X QDR (32 Gb/s)", or as much of that as is known. */
static struct phrase link_phrase(const struct port_facts *port)
{
    struct phrase phrase;

    if (port->speed && is_known(port->lanes))
        snprintf(phrase.text, sizeof(phrase.text), "%gX %s (%s)", port->lanes, port->speed, BIT_RATE_TEXT(port->rate));
    else
        phrase = bit_rate_phrase(port->rate);
    return phrase;
}

static enum link_speed speed_of(const struct port_facts *port)
{
    return port->speed ? link_speed_from_name(port->speed) : SPEED_UNKNOWN;
}

/* People know QDR as 40G and FDR as 56G, as ibstat prints them, although they carry less. */
static bool has_rate(const struct port_facts *port, double wanted)
{
    enum link_speed speed = speed_of(port);
    double nominal = port->rate * (speed <= SPEED_QDR ? 10.0 / 8 : speed == SPEED_FDR ? 66.0 / 64 : 1);

    return nominal >= wanted * NEARLY;
}

static bool has_configured_speed(const struct subject *s)
{
    return s->expected.rate > 0 || s->expected.speed != SPEED_UNKNOWN;
}

static void check_configured_speed(const struct subject *s)
{
    const struct port_facts *port = s->port;
    const struct expectation *expected = &s->expected;
    bool too_slow = expected->speed != SPEED_UNKNOWN && speed_of(port) < expected->speed;

    if (too_slow || !has_rate(port, expected->rate))
        fault(s, CHECK_LINK_SPEED, STATUS_WARNING,
              "runs at %s; the configuration expects %s.%s "
              "Reseat or replace the cable, and check the speeds enabled at both ends.",
              link_phrase(port).text, too_slow ? link_speed_name(expected->speed) : BIT_RATE_TEXT(expected->rate),
              CABLING(s));
    else if (expected->rate > 0 || speed_of(port) != SPEED_UNKNOWN)
        pass(s, CHECK_LINK_SPEED);
    else
        cannot_make(s, CHECK_LINK_SPEED, "the configuration names a speed for a port that has none");
}

static const char unknown_peer[] = "what a link could do is unknown without management access or a configured value";

static void check_speed(const struct subject *s)
{
    const struct port_facts *port = s->port;
    /* Lost lanes are link_width's business. */
    double possible =
        port->lanes < port->enabled_lanes ? port->enabled_rate * port->lanes / port->enabled_lanes : port->enabled_rate;

    if (!is_known(port->rate)) {
        cannot_make(s, CHECK_LINK_SPEED, "a port's rate cannot be read");
    } else if (has_configured_speed(s)) {
        check_configured_speed(s);
    } else if (!is_known(possible)) {
        cannot_make(s, CHECK_LINK_SPEED, unknown_peer);
    } else if (port->rate < possible * NEARLY) {
        fault(s, CHECK_LINK_SPEED, STATUS_WARNING, "runs at %s; both ends %s %s (%s).%s Reseat or replace the cable.",
              link_phrase(port).text, port->enabled_rate < port->best_rate ? "have enabled" : "support",
              port->enabled_speed ? port->enabled_speed : "more", BIT_RATE_TEXT(port->enabled_rate), CABLING(s));
    } else {
        pass(s, CHECK_LINK_SPEED);
    }
}

static void check_width(const struct subject *s)
{
    const struct port_facts *port = s->port;
    bool configured = s->expected.lanes > 0;
    double wanted = configured ? (double)s->expected.lanes : port->enabled_lanes;
    /* Fewer lanes are no fault if they carry all that is asked for. */
    bool suffices = !configured && (s->expected.rate > 0 ? has_rate(port, s->expected.rate)
                                                         : port->rate >= port->enabled_rate * NEARLY);

    if (port->lanes < wanted && !suffices)
        fault(s, CHECK_LINK_WIDTH, STATUS_WARNING, "runs on %g lane%s; %s %g.%s Reseat or replace the cable.",
              port->lanes, plural(port->lanes),
              configured                  ? "the configuration expects"
              : wanted < port->best_lanes ? "both ends have enabled"
                                          : "both ends support",
              wanted, CABLING(s));
    else if (is_known(port->lanes) && is_known(wanted))
        pass(s, CHECK_LINK_WIDTH);
    else if (port_layer(port) == LAYER_INFINIBAND || configured)
        cannot_make(s, CHECK_LINK_WIDTH, is_known(port->lanes) ? unknown_peer : "a port's width cannot be read");
}

static void check_bond(const struct subject *s)
{
    const struct port_facts *port = s->port;

    if (port->bond_members_down > 0)
        fault(s, CHECK_BOND_MEMBERS, STATUS_WARNING,
              "is active, but %u of the %u members of %s %s down (%s%s). Check that cable and its switch port.",
              port->bond_members_down, port->bond_members, port->bond ? port->bond : "its bond",
              port->bond_members_down == 1 ? "is" : "are", port->bond_member_down ? port->bond_member_down : "?",
              port->bond_members_down == 1 ? "" : " and more");
    else if (port->bond_members > 0)
        pass(s, CHECK_BOND_MEMBERS);
}

static void check_loopback(const struct subject *s)
{
    const struct port_facts *port = s->port;
    const struct loopback_limits *limits = &s->config->loopback;

    if (!is_known(port->probe_bandwidth) || !is_known(port->probe_ceiling))
        return;
    if (s->past->slow_probes >= limits->runs && port->probe_bandwidth < limits->warning * port->probe_ceiling)
        fault(s, CHECK_LOOPBACK_BANDWIDTH, STATUS_WARNING,
              "moved %s in loopback; its link and PCIe slot allow %s, and it has been under %g%% of that %ju "
              "time%s "
              "running. Check the PCIe link, IOMMU and ACS settings, and memory bandwidth.",
              BIT_RATE_TEXT(port->probe_bandwidth), BIT_RATE_TEXT(port->probe_ceiling), limits->warning * 100,
              (uintmax_t)s->past->slow_probes, plural((double)s->past->slow_probes));
    else
        pass_if_watching(s, CHECK_LOOPBACK_BANDWIDTH);
}

void check_port(const struct subject *s)
{
    check_state(s);
    if (!s->port)
        return;
    if (port_has_link(s->port)) {
        check_speed(s);
        check_width(s);
    }
    if (port_is_active(s->port)) {
        check_bond(s);
        check_loopback(s);
    }
    check_port_errors(s);
}
