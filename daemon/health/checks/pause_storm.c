/* Ethernet ports that are paused, or pause their switch, for much of the time. */
#include <stdio.h>

#include "daemon/health/subject.h"
#include "lib/net/statistics.h"

/* Readings come a little early or late, and one that just misses the window's end should not double it. */
#define NEARLY 0.9

USES_FAMILIES(hca_port_pause_received_seconds_total, hca_port_pause_transmitted_seconds_total,
              hca_port_pause_storm_errors_total);

enum { RECEIVED, SENT, DIRECTIONS };

struct settings {
    usec_t window;
    double warning;
};

/* None of it is saved: a restart starts a new window, through which a finding stands. */
struct state {
    struct trail before[DIRECTIONS][SLOTS];
    instant began;
    /* The most paused class in the last whole window. */
    bool is_measured;
    double share;
    int direction, slot;
    /* Times that the adapter stopped pausing, because the host took nothing for too long. */
    struct trail storms;
    double new_storms;
};

static const struct check_key keys[] = {
    {"window", offsetof(struct settings, window), value_window, "1m", "The time over which pauses are measured"},
    {"warning", offsetof(struct settings, warning), value_ratio, "50%", "The share of it above which it is a warning"},
    {0},
};

static const struct family *family_of(int direction)
{
    return direction == RECEIVED ? hca_port_pause_received_seconds_total : hca_port_pause_transmitted_seconds_total;
}

static void end_window(const struct subject *s, struct state *state, instant read_at)
{
    double seconds = (double)(read_at - state->began) / SECOND;

    state->is_measured = state->began != 0;
    state->new_storms = follow(s, &state->storms, fact_of(s, hca_port_pause_storm_errors_total));
    state->share = 0;
    for (int direction = 0; direction < DIRECTIONS; direction++)
        EACH_FACT_OF (paused, s, family_of(direction)) {
            struct trail *before = &state->before[direction][paused.key];
            double share = before->read_at == 0 ? 0 : (paused.value - before->total) / seconds;

            *before = (struct trail){paused.value, paused.read_at};
            if (share > state->share && !is_excused(s, state->began)) {
                state->share = MIN(share, 1);
                state->direction = direction;
                state->slot = paused.key;
            }
        }
    state->began = read_at;
}

static void blame(const struct subject *s, const struct state *state, double limit)
{
    char priority[32] = "";

    if (state->slot != WHOLE_LINK)
        snprintf(priority, sizeof(priority), " on priority %d", state->slot);
    if (state->direction == RECEIVED)
        fault(s,
              "was paused by its switch%s %.0f%% of the time; the limit is %g%%. "
              "Look for a stalled receiver or a congested port in the fabric.",
              priority, state->share * 100, limit * 100);
    else
        fault(s,
              "paused its switch%s %.0f%% of the time; the limit is %g%%. "
              "This node is not taking in its traffic: check its PCIe link and memory load.",
              priority, state->share * 100, limit * 100);
}

static void judge_port(const struct subject *s)
{
    const struct settings *limits = s->settings;
    struct state *state = s->state;
    struct fact any = fact_of(s, family_of(RECEIVED));

    if (!any.sample)
        any = fact_of(s, family_of(SENT));
    if (!any.sample || s->record->is_new)
        *state = (struct state){0};
    if (s->port->layer == LAYER_INFINIBAND)
        not_applicable(s);
    if (!any.sample)
        return;
    if (state->began == 0 || (double)(any.read_at - state->began) >= NEARLY * (double)limits->window)
        end_window(s, state, any.read_at);

    if (!state->is_measured)
        cannot_make(s, "its first window has not passed yet");
    else if (state->new_storms > 0)
        fault(s, "paused its switch for so long that it gave up, and dropped lossless traffic. "
                 "This node is not taking in its traffic: check its PCIe link and memory load.");
    else if (state->share > limits->warning)
        blame(s, state, limits->warning);
    else
        pass(s);
}

static void forget(void *data, UNUSED struct names *forgotten)
{
    *(struct state *)data = (struct state){0};
}

const struct check pause_storm_check = {
    .name = "pause_storm",
    .finds = "One priority, or the whole link, paused in either direction for more than half of a minute. An adapter "
             "that gave up pausing its switch",
    .advice = "Paused by the switch: look in the fabric. Pausing it: check PCIe and memory load",
    .severity = STATUS_WARNING,
    .judge_port = judge_port,
    .occasion = WITH_LINK,
    .needs_watching = true,
    .evidence = {&hca_port_pause_received_seconds_total, &hca_port_pause_transmitted_seconds_total},
    .settings_size = sizeof(struct settings),
    .keys = keys,
    .state_size = sizeof(struct state),
    .forget = forget,
};
