/* The checks on what a port's counters have counted. */
#include <stdio.h>

#include "daemon/health/history/trends.h"
#include "daemon/health/judge.h"
#include "lib/util/units.h"

static void check_flaps(const struct subject *s)
{
    const struct flap_limits *limits = &s->config->flaps;
    size_t count = s->past->confirmed_flaps;
    uint64_t drops = 0;

    if (count < limits->warning) {
        pass_if_watching(s, CHECK_LINK_FLAP);
        return;
    }
    FOREACH_N (flap, s->past->flaps, count)
        drops += flap->drops;
    fault(s, CHECK_LINK_FLAP, count >= limits->critical ? STATUS_CRITICAL : STATUS_WARNING,
          "flapped %zu time%s in %s (%ju link drop%s), last %s ago; a sound link never does.%s "
          "Reseat or replace the cable, then %s.",
          count, plural((double)count), DURATION_TEXT(limits->window), (uintmax_t)drops, plural((double)drops),
          DURATION_TEXT(MAX((usec_t)(s->health->now - s->past->flaps[count - 1].at), 2 * SECOND)), CABLING(s),
          RUN_CLEAR(s));
}

static const struct {
    const char *name;
    bool per_bit;
    /* A bad packet may have been damaged at an earlier hop, or not by any cable. */
    enum status worst;
} kinds[LINK_ERROR_KINDS] = {
    [ERROR_SYMBOL] = {"symbol errors", true, STATUS_CRITICAL},
    [ERROR_FEC] = {"uncorrectable FEC blocks", true, STATUS_CRITICAL},
    [ERROR_ETHERNET_SYMBOL] = {"symbol errors", true, STATUS_CRITICAL},
    [ERROR_ETHERNET_FEC] = {"uncorrectable FEC blocks", true, STATUS_CRITICAL},
    [ERROR_RECEIVE] = {"receive errors", true, STATUS_WARNING},
    [ERROR_CRC] = {"CRC errors", true, STATUS_WARNING},
    [ERROR_RECOVERY] = {"link recoveries", false, STATUS_WARNING},
    [ERROR_INTEGRITY] = {"link integrity errors", false, STATUS_WARNING},
};

static enum status weigh(const struct error_limits *limits, enum link_error kind, double errors, double bits)
{
    if (errors < (double)limits->minimum)
        return STATUS_HEALTHY;
    if (!kinds[kind].per_bit || errors / bits > limits->critical)
        return kinds[kind].worst;
    return errors / bits > limits->warning ? STATUS_WARNING : STATUS_HEALTHY;
}

static void check_errors(const struct subject *s)
{
    const struct error_limits *limits = &s->config->errors;
    /* Of a whole window even at first, so that a short watch cannot inflate the ratio. */
    double bits = s->port->rate * 8 * to_seconds(limits->window);
    enum status severity = STATUS_HEALTHY;
    enum link_error worst = 0;
    bool counted = false;

    for (enum link_error kind = 0; kind < LINK_ERROR_KINDS; kind++) {
        if (!is_known(s->port->errors[kind].total))
            continue;

        enum status weight = weigh(limits, kind, trend_errors(&s->past->errors[kind]), bits);
        counted = true;
        if (weight > severity) {
            severity = weight;
            worst = kind;
        }
    }
    if (severity == STATUS_HEALTHY) {
        if (counted && is_known(bits))
            pass_if_watching(s, CHECK_LINK_ERRORS);
        else
            cannot_make(s, CHECK_LINK_ERRORS, "a port shows no error counters or no rate");
        return;
    }

    double errors = trend_errors(&s->past->errors[worst]);
    char limit[80] = "; a sound link has none";
    if (kinds[worst].per_bit)
        snprintf(limit, sizeof(limit), ", or %.2g per bit; the limit is %g", errors / bits,
                 severity == STATUS_CRITICAL ? limits->critical : limits->warning);
    fault(s, CHECK_LINK_ERRORS, severity, "had %.0f %s in %s%s.%s Clean, reseat or replace the cable.", errors,
          kinds[worst].name, DURATION_TEXT(limits->window), limit, CABLING(s));
}

static void check_saturation(const struct subject *s)
{
    if (s->port->saturated_counter)
        fault(s, CHECK_COUNTER_SATURATED, STATUS_WARNING,
              "has its %s counter stuck at its ceiling, so new errors go unseen.%s "
              "Reset it with 'perfquery -R -C %s -P %d', and see whether it rises again.",
              s->port->saturated_counter, CABLING(s), s->name, s->number);
    else if (is_known(s->port->link_downed.total) || is_known(s->port->errors[ERROR_SYMBOL].total))
        pass(s, CHECK_COUNTER_SATURATED);
}

static void check_pauses(const struct subject *s)
{
    const struct pause_trend *trend = &s->past->pauses;
    const struct pause_limits *limits = &s->config->pauses;
    bool received = trend->direction == PAUSE_RECEIVED;
    char priority[32] = "";

    if (!trend->measured) {
        if (trend->stamp)
            cannot_make(s, CHECK_PAUSE_STORM, "its first window has not passed yet");
        return;
    }
    if (trend->share <= limits->warning) {
        pass(s, CHECK_PAUSE_STORM);
        return;
    }
    if (trend->priority != PAUSE_WHOLE_LINK)
        snprintf(priority, sizeof(priority), " on priority %d", trend->priority);
    fault(s, CHECK_PAUSE_STORM, STATUS_WARNING, "%s%s %.0f%% of the time; the limit is %g%%. %s",
          received ? "was paused by its switch" : "paused its switch", priority, trend->share * 100,
          limits->warning * 100,
          received ? "Look for a stalled receiver or a congested port in the fabric."
                   : "This node is not taking in its traffic: check its PCIe link and memory load.");
}

void check_port_errors(const struct subject *s)
{
    if (s->past->was_active || port_is_active(s->port))
        check_flaps(s);
    if (port_has_link(s->port)) {
        check_errors(s);
        check_saturation(s);
        check_pauses(s);
    }
}
