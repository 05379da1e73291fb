/* Whether a link's lanes run as fast as they could, or as the configuration asks. */
#include <stdio.h>

#include "daemon/health/checks/rates.h"
#include "daemon/health/likeness.h"

USES_FAMILIES(hca_port_rate_bytes_per_second, hca_port_enabled_rate_bytes_per_second, hca_port_enabled_lanes,
              hca_port_capability_info, fact_port_survey_awaited);

/* "4X QDR (32 Gb/s)", or as much of that as is known. */
static struct phrase link_phrase(const struct port_facts *port)
{
    struct phrase phrase = bit_rate_phrase(port->rate);

    if (port->speed != SPEED_UNKNOWN && is_known(port->lanes))
        snprintf(phrase.text, sizeof(phrase.text), "%gX %s (%s)", port->lanes, link_speed_name(port->speed),
                 BIT_RATE_TEXT(port->rate));
    return phrase;
}

static void judge_by_rule(const struct subject *s)
{
    const struct port_facts *port = s->port;
    const struct expectation *expected = &s->expected;
    bool too_slow = expected->speed != SPEED_UNKNOWN && port->speed < expected->speed;

    if (too_slow || !has_rate(port, expected->rate)) {
        note_shortfall(s, 0, true);
        fault(s,
              "runs at %s; the configuration expects %s.%s "
              "Reseat or replace the cable, and check the speeds enabled at both ends.",
              link_phrase(port).text, too_slow ? link_speed_name(expected->speed) : BIT_RATE_TEXT(expected->rate),
              CABLING(s));
    } else if (expected->rate > 0 || port->speed != SPEED_UNKNOWN) {
        pass(s);
    } else {
        cannot_make(s, "the configuration names a speed for a port that has none");
    }
}

/* A bond's rate follows its members, which are bond_members' business. */
static struct opinion rate_of(UNUSED const struct device_facts *device, const struct port_facts *port,
                              UNUSED const void *data)
{
    return port->bond_members > 0 ? NO_OPINION : NUMBER_OPINION(port->rate);
}

static void judge_by_likes(const struct subject *s)
{
    const struct majority likes = find_majority(s, rate_of, NULL);

    if (!likes.is_dissenting || s->port->rate >= likes.opinion.number * NEARLY_ALL)
        return;
    note_shortfall(s, likes.opinion.number, false);
    fault(s, "runs at %s, while %zu of %zu like ports run at %s.%s Check the cable, and what its switch port can do.",
          link_phrase(s->port).text, likes.agreeing, likes.voters, BIT_RATE_TEXT(likes.opinion.number), CABLING(s));
}

static void judge_by_survey(const struct subject *s)
{
    const struct port_facts *port = s->port;
    const char *speed = fact_label(fact_of(s, hca_port_capability_info), "enabled_speed");
    double enabled = fact_of(s, hca_port_enabled_rate_bytes_per_second).value;
    double lanes = fact_of(s, hca_port_enabled_lanes).value;
    /* Lost lanes are link_width's business. */
    double possible = port->lanes < lanes ? enabled * port->lanes / lanes : enabled;

    if (!is_known(possible)) {
        judge_without_survey(s, port->rate);
        if (!fact_of(s, fact_port_survey_awaited).sample)
            judge_by_likes(s);
    } else if (may_be_half_rate_card(s)) {
        pass(s);
        add_note(s, "runs at %s, half of what both ends claim. That is the best of a card sold for half the rate.",
                 link_phrase(port).text);
    } else if (port->rate < possible * NEARLY_ALL) {
        note_shortfall(s, enabled, false);
        fault(s, "runs at %s; both ends %s %s (%s).%s Reseat or replace the cable.", link_phrase(port).text,
              enabled < port->best_rate ? "have enabled" : "support", speed ? speed : "more", BIT_RATE_TEXT(enabled),
              CABLING(s));
    } else {
        pass(s);
        /* Unless it is limited on purpose, or link_width has a finding. */
        if (enabled >= port->best_rate && port->rate >= enabled * NEARLY_ALL)
            judge_by_likes(s);
    }
}

static void judge_port(const struct subject *s)
{
    if (!is_known(s->port->rate))
        cannot_make(s, "a port's rate cannot be read");
    else if (s->expected.rate > 0 || s->expected.speed != SPEED_UNKNOWN)
        judge_by_rule(s);
    else
        judge_by_survey(s);
}

const struct check link_speed_check = {
    .name = "link_speed",
    .finds = "A speed below what both ends have enabled, below the configured rate or speed, or below that of [like "
             "ports](node.md#like-adapters)",
    .advice = "Reseat or replace the cable",
    .severity = STATUS_WARNING,
    .judge_port = judge_port,
    .occasion = WITH_LINK,
    .evidence = {&hca_port_rate_bytes_per_second},
    .also_reads = {&hca_port_enabled_rate_bytes_per_second},
    .state_size = sizeof(struct shortfall),
    .saved = saved_shortfall,
};
