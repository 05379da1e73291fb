/* What link_speed and link_width share. */
#pragma once

#include "daemon/health/subject.h"

/* Rates that ought to be equal may have been rounded differently. */
#define NEARLY_ALL 0.999

/* What either check last held a faulty link to, so that a repair is seen even when that can no longer be learnt. */
struct shortfall {
    double wanted;
    bool by_rule;
};

extern const struct saved saved_shortfall[];

/* Whether the port has the configured rate. People know QDR as 40G and FDR as 56G, although they carry less. */
bool has_rate(const struct port_facts *port, double wanted);

/*
 * Whether a link below the best of both ends may be all that its card can do, as with HDR100. Nothing that such a card
 * reports says so.
 */
bool may_be_half_rate_card(const struct subject *s);

void note_shortfall(const struct subject *s, double wanted, bool by_rule);

/* Answers for a link whose best is unknown, and which now has `actual`. */
void judge_without_survey(const struct subject *s, double actual);
