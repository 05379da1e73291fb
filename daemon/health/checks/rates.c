#include "daemon/health/checks/rates.h"

USES_FAMILIES(fact_port_survey_awaited);

const struct saved saved_shortfall[] = {
    SAVE_NUMBER(struct shortfall, wanted), SAVE_FLAG(struct shortfall, by_rule), {0}};

bool has_rate(const struct port_facts *port, double wanted)
{
    double nominal = port->rate * (port->speed <= SPEED_QDR ? 10.0 / 8 : port->speed == SPEED_FDR ? 66.0 / 64 : 1);

    return nominal >= wanted * NEARLY_ALL;
}

void note_shortfall(const struct subject *s, double wanted, bool by_rule)
{
    *(struct shortfall *)s->state = (struct shortfall){wanted, by_rule};
}

void judge_without_survey(const struct subject *s, double actual)
{
    struct shortfall *last = s->state;
    bool is_mended = last->wanted > 0 && actual >= last->wanted * NEARLY_ALL;

    if (fact_of(s, fact_port_survey_awaited).sample) {
        unknown(s, CAUSE_STARTING, "has yet to be compared with what both ends of its cable can do.");
    } else if (last->by_rule || is_mended) {
        *last = (struct shortfall){0};
        not_applicable(s);
    } else {
        cannot_make(s, "what a link could do is unknown without management access or a configured value");
    }
}
