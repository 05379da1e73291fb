#include "daemon/health/checks/rates.h"

#include "daemon/health/likeness.h"
#include "lib/util/real.h"

USES_FAMILIES(hca_port_enabled_rate_bytes_per_second, hca_port_enabled_lanes, fact_port_survey_awaited);

const struct saved saved_shortfall[] = {
    SAVE_NUMBER(struct shortfall, wanted), SAVE_FLAG(struct shortfall, by_rule), {0}};

bool has_rate(const struct port_facts *port, double wanted)
{
    double nominal = port->rate * (port->speed <= SPEED_QDR ? 10.0 / 8 : port->speed == SPEED_FDR ? 66.0 / 64 : 1);

    return nominal >= wanted * NEARLY_ALL;
}

/* Whether this card, or one of its model, has ever run faster. */
static bool model_was_faster(const struct subject *s)
{
    FOREACH_N (place, RECORDS(s->history), RECORD_COUNT(s->history)) {
        const struct device_facts *twin = (*place)->facts;

        if (!twin || (twin != s->device && !is_same_model(twin, s->device)))
            continue;
        FOREACH_N (port, twin->ports, twin->port_count) {
            const struct port_record *past = record_find_port(*place, port->number);

            if (port->layer == LAYER_INFINIBAND &&
                larger(port->rate, past ? past->fastest_rate : 0) * NEARLY_ALL > s->port->rate)
                return true;
        }
    }
    return false;
}

bool may_be_half_rate_card(const struct subject *s)
{
    double enabled = fact_of(s, hca_port_enabled_rate_bytes_per_second).value;

    return fact_of(s, hca_port_enabled_lanes).value == 4 && enabled >= link_data_rate(FIRST_HALVED_SPEED, 4) &&
           2 * s->port->rate == enabled && board_find(s->device->board_id)->rate == RATE_UNKNOWN &&
           !model_was_faster(s);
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
