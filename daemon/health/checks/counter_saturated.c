/* Error counters that are stuck at their ceiling, and so hide new errors. */
#include "daemon/health/subject.h"
#include "lib/rdma/port_counters.h"

USES_FAMILIES(hca_port_saturated, hca_port_link_downed_total, hca_port_symbol_errors_total);

static bool counts_physical_errors(const struct subject *s, enum port_counter counter)
{
    if (counter == LINK_RECOVERIES || counter == LINK_INTEGRITY_ERRORS)
        return !s->device->traits->counts_replays;
    return counter == SYMBOL_ERRORS || counter == LINK_DOWNED || counter == RECEIVE_ERRORS;
}

static void judge_port(const struct subject *s)
{
    if (fact_of(s, hca_port_link_downed_total).sample || fact_of(s, hca_port_symbol_errors_total).sample)
        pass(s);
    EACH_FACT_OF (stuck, s, hca_port_saturated)
        if (stuck.value > 0 && counts_physical_errors(s, (enum port_counter)stuck.key))
            fault(s,
                  "has its %s counter stuck at its ceiling, so new errors go unseen.%s "
                  "Reset it with 'perfquery -R -C %s -P %d', and see whether it rises again.",
                  port_counter_files[stuck.key].name, CABLING(s), shell_word(s->name).text, s->number);
}

const struct check counter_saturated_check = {
    .name = "counter_saturated",
    .finds = "`symbol_error`, `link_error_recovery`, `link_downed`, `port_rcv_errors` or "
             "`local_link_integrity_errors` stuck at its ceiling",
    .advice = "Reset it with `perfquery -R -C DEVICE -P PORT`, and see whether it rises again",
    .severity = STATUS_WARNING,
    .judge_port = judge_port,
    .occasion = WITH_LINK,
    .evidence = {&hca_port_symbol_errors_total, &hca_port_link_downed_total},
};
