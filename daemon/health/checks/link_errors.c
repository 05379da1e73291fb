/* Errors on a link, weighed against the bits that it carries. */
#include <stdio.h>

#include "daemon/health/subject.h"

#define SLICES 12
/* Within the window. A link that recovers more often is never far from a recovery, which would excuse every error. */
#define MOST_EXCUSING_RECOVERIES 10
/* The daemon saves at least hourly, so a longer gap between readings was a long stop, over which errors are spread. */
#define LONG_STOP (2 * HOUR)

USES_FAMILIES(hca_port_state, hca_port_symbol_errors_total, hca_port_fec_uncorrectable_blocks_total,
              hca_port_ethernet_symbol_errors_total, hca_port_ethernet_fec_uncorrectable_blocks_total,
              hca_port_receive_errors_total, hca_port_ethernet_crc_errors_total, hca_port_link_error_recoveries_total,
              hca_port_local_link_integrity_errors_total);

static const struct kind {
    const char *one, *many;
    bool per_bit;
    /* A bad packet may have been damaged at an earlier hop, or not by any cable. */
    enum status worst;
} kinds[LINK_ERROR_KINDS] = {
    [ERROR_SYMBOL] = {"symbol error", "symbol errors", true, STATUS_CRITICAL},
    [ERROR_FEC] = {"uncorrectable FEC block", "uncorrectable FEC blocks", true, STATUS_CRITICAL},
    [ERROR_ETHERNET_SYMBOL] = {"symbol error", "symbol errors", true, STATUS_CRITICAL},
    [ERROR_ETHERNET_FEC] = {"uncorrectable FEC block", "uncorrectable FEC blocks", true, STATUS_CRITICAL},
    [ERROR_RECEIVE] = {"receive error", "receive errors", true, STATUS_WARNING},
    [ERROR_CRC] = {"CRC error", "CRC errors", true, STATUS_WARNING},
    [ERROR_RECOVERY] = {"link recovery", "link recoveries", false, STATUS_WARNING},
    [ERROR_INTEGRITY] = {"link integrity error", "link integrity errors", false, STATUS_WARNING},
};

struct settings {
    usec_t window;
    uint64_t minimum;
    double warning, critical;
};

struct trend {
    struct trail trail;
    double unproven; /* the latest rise, until the link is seen to have stayed up */
    instant unproven_at;
    double slices[SLICES]; /* of the window, newest first */
};

struct state {
    struct trend trends[LINK_ERROR_KINDS];
    instant slice_began, recovered_at;
    instant last_error; /* of a kind that can be critical */
};

static const struct saved saved_trend[] = {
    SAVE_TRAIL(struct trend, trail),
    SAVE_NUMBER(struct trend, unproven),
    SAVE_TIME(struct trend, unproven_at),
    SAVE_NUMBER(struct trend, slices),
    {0},
};

static const struct saved saved[] = {
    SAVE_MEMBERS(struct state, trends, struct trend, saved_trend),
    SAVE_TIME(struct state, slice_began),
    SAVE_TIME(struct state, recovered_at),
    SAVE_TIME(struct state, last_error),
    {0},
};

static const struct check_key keys[] = {
    {"window", offsetof(struct settings, window), value_window, "12m", "How long an error counts"},
    {"minimum", offsetof(struct settings, minimum), value_count, "3", "Fewer errors of one kind are never a fault"},
    {"warning", offsetof(struct settings, warning), value_ratio, "1e-14", "Errors per bit above which it is a warning"},
    {"critical", offsetof(struct settings, critical), value_ratio, "1e-12",
     "Errors per bit above which it is critical"},
    {0},
};

static const char *validate(const void *data)
{
    const struct settings *settings = data;

    return settings->warning > settings->critical ? "warning must not be above critical" : NULL;
}

static double errors_in(const struct trend *trend)
{
    double errors = 0;

    FOREACH (slice, trend->slices)
        errors += *slice;
    return errors;
}

static void move_window(const struct subject *s, struct state *state)
{
    instant length = (instant)(((const struct settings *)s->settings)->window / SLICES);
    instant passed = state->slice_began == 0 ? SLICES : (s->now - state->slice_began) / length;
    size_t steps = (size_t)MIN(passed, SLICES);

    if (passed <= 0)
        return;
    FOREACH (trend, state->trends) {
        memmove(trend->slices + steps, trend->slices, (SLICES - steps) * sizeof(*trend->slices));
        memset(trend->slices, 0, steps * sizeof(*trend->slices));
    }
    state->slice_began = steps == SLICES ? s->now : state->slice_began + passed * length;
}

/* Whether a sound link of this kind has them too, because it sends again what did not arrive. */
static bool is_routine(const struct subject *s, enum link_error kind)
{
    const struct port_facts *port = s->port;

    if (kind == ERROR_RECOVERY || kind == ERROR_INTEGRITY)
        return s->device->traits->counts_replays;
    /* What is lost for good counts as a symbol error. */
    return kind == ERROR_FEC && port->speed >= FIRST_RESENDING_SPEED && port->speed != SPEED_UNKNOWN;
}

/* When the link was last seen to drop or to train, which makes errors by itself. */
static instant disturbed_at(const struct subject *s, const struct state *state, enum link_error kind)
{
    instant dropped = s->past->unsteady_at, recovered = kind < ERROR_RECOVERY ? state->recovered_at : 0;

    return dropped == 0 || (recovered != 0 && recovered > dropped) ? recovered : dropped;
}

/* A rise counts once the link has been looked at again, and was steady from the reading before it until then. */
static void follow_kind(const struct subject *s, struct state *state, enum link_error kind)
{
    const struct port_facts *port = s->port;
    struct trend *trend = &state->trends[kind];
    instant disturbed = disturbed_at(s, state, kind), before = trend->trail.read_at;
    instant looked_at = port->drops.sample ? port->drops.read_at : fact_of(s, hca_port_state).read_at;
    double rise = follow(s, &trend->trail, port->errors[kind]), gap = (double)(trend->trail.read_at - before);

    if (is_routine(s, kind)) {
        *trend = (struct trend){trend->trail};
        return;
    }
    if (trend->unproven > 0 && disturbed != 0 && disturbed >= trend->unproven_at) {
        trend->unproven = 0;
        save_state(s, SAVE_NOW);
    }

    double proven = looked_at > trend->unproven_at ? trend->unproven : 0;
    trend->unproven -= proven;
    if (gap > LONG_STOP)
        rise *= MIN((double)((const struct settings *)s->settings)->window / gap, 1);
    if (rise > 0 && disturbed != 0 && disturbed >= before) {
        save_state(s, SAVE_NOW);
    } else if (s->single_poll) {
        proven += rise;
    } else if (rise > 0) {
        trend->unproven_at = trend->unproven > 0 ? trend->unproven_at : s->now;
        trend->unproven += rise;
    }
    trend->slices[0] += proven;
    if (proven > 0 && kinds[kind].worst == STATUS_CRITICAL)
        state->last_error = s->now;
}

static void follow_errors(const struct subject *s, struct state *state)
{
    const struct trend *recoveries = &state->trends[ERROR_RECOVERY];

    move_window(s, state);
    if (!is_routine(s, ERROR_RECOVERY) && recoveries->trail.read_at != 0 &&
        s->port->errors[ERROR_RECOVERY].value > recoveries->trail.total &&
        errors_in(recoveries) < MOST_EXCUSING_RECOVERIES)
        state->recovered_at = s->now;
    for (enum link_error kind = 0; kind < LINK_ERROR_KINDS; kind++)
        follow_kind(s, state, kind);
}

static enum status weigh(const struct settings *limits, const struct kind *kind, double errors, double bits)
{
    if (errors < (double)limits->minimum)
        return STATUS_HEALTHY;
    if (!kind->per_bit || errors / bits > limits->critical)
        return kind->worst;
    return errors / bits > limits->warning ? STATUS_WARNING : STATUS_HEALTHY;
}

static void judge_kind(const struct subject *s, const struct kind *kind, const struct trend *trend, double bits)
{
    const struct settings *limits = s->settings;
    double errors = errors_in(trend);
    enum status severity = weigh(limits, kind, errors, bits);
    char limit[80] = "; a sound link has none";

    if (severity == STATUS_HEALTHY) {
        if (weigh(limits, kind, errors + trend->unproven, bits) != STATUS_HEALTHY)
            suspect(s, "has just had %.0f %s.%s", errors + trend->unproven, kind->many, CABLING(s));
        return;
    }
    if (kind->per_bit)
        snprintf(limit, sizeof(limit), ", or %.2g per bit; the limit is %g", errors / bits,
                 severity == STATUS_CRITICAL ? limits->critical : limits->warning);
    fault_as(s, severity, "had %.0f %s in %s%s.%s Clean, reseat or replace the cable, then %s.", errors, kind->many,
             DURATION_TEXT(limits->window), limit, CABLING(s), RUN_CLEAR(s));
}

static void judge_port(const struct subject *s)
{
    const struct settings *limits = s->settings;
    struct state *state = s->state;
    /* Of a whole window even at first, so that a short watch cannot inflate the ratio. */
    double bits = s->port->rate * 8 * to_seconds(limits->window);
    bool is_counted = false;

    follow_errors(s, state);
    stay_critical(s, state->last_error, limits->window);
    if (!port_has_link(s->port)) {
        if (is_known(s->port->state) && !port_is_in_use(s))
            not_applicable(s);
        return;
    }
    for (enum link_error kind = 0; kind < LINK_ERROR_KINDS; kind++) {
        is_counted |= is_known(s->port->errors[kind].value) && !is_routine(s, kind);
        judge_kind(s, &kinds[kind], &state->trends[kind], bits);
    }
    /* One poll lists the whole check as not made, which would hide this. */
    if (!is_counted && s->single_poll)
        add_note(s, "shows no error counters.");
    if (is_counted && is_known(bits))
        pass(s);
    else
        cannot_make(s, is_counted ? "a port shows no rate" : "a port shows no error counters");
}

/* The counters' last readings stay, so that the very next error counts. */
static void forget(void *data, struct names *forgotten)
{
    struct state *state = data;

    for (enum link_error kind = 0; kind < LINK_ERROR_KINDS; kind++) {
        struct trend *trend = &state->trends[kind];

        add_forgotten(forgotten, errors_in(trend) + trend->unproven, kinds[kind].one, kinds[kind].many);
        *trend = (struct trend){trend->trail};
    }
    state->last_error = 0;
}

const struct check link_errors_check = {
    .name = "link_errors",
    .finds = "At least 3 errors of one kind in 12 min, [weighed against the bits carried](checks.md#link-errors)",
    .advice = "Clean, reseat or replace the cable. Then `clear`",
    .severity = STATUS_WARNING,
    .severities = "warning above 1e-14 per bit, critical above 1e-12",
    .judge_port = judge_port,
    .needs_watching = true,
    .evidence = {&hca_port_symbol_errors_total, &hca_port_fec_uncorrectable_blocks_total,
                 &hca_port_ethernet_symbol_errors_total, &hca_port_ethernet_fec_uncorrectable_blocks_total,
                 &hca_port_receive_errors_total, &hca_port_ethernet_crc_errors_total,
                 &hca_port_link_error_recoveries_total, &hca_port_local_link_integrity_errors_total},
    .settings_size = sizeof(struct settings),
    .keys = keys,
    .validate = validate,
    .state_size = sizeof(struct state),
    .saved = saved,
    .forget = forget,
};
