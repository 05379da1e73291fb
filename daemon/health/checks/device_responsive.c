/* Whether an adapter's firmware answers. */
#include "daemon/health/kernel_lines.h"

/* Firmware that has stopped is logged once, and commands time out about once a minute after that. */
#define ADVICE KERNEL_ADVICE(s, LINES_OF_FAILURE, s->now - (instant)HOUR, "reset the adapter or reboot")

USES_FAMILIES(hca_port_state, fact_device_lost_commands);

struct state {
    bool has_answered;
    bool was_stuck; /* in its last poll that showed anything */
};

static void judge_device(const struct subject *s)
{
    const struct device_facts *device = s->device;
    const char *problem = device->problem ? device->problem : "no reason given";
    struct state *state = s->state;

    /* Between a poll that timed out and the next being found stuck, the data is merely stale. */
    state->was_stuck = device->hangs || (device->is_stale && state->was_stuck);
    if (device->answers) {
        save_state(s, state->has_answered ? SAVE_NOTHING : SAVE_NOW);
        state->has_answered = true;
        pass(s);
        /* EFA's driver then closes its queue for good, and goes on showing the port as active. */
        if (fact_of(s, fact_device_lost_commands).value > 0)
            fault(s, "left a command unanswered, so its driver sends no more and no job can start on it. %s", ADVICE);
    } else if (state->was_stuck) {
        fault(s, "does not answer: a query that should take milliseconds is stuck. %s", ADVICE);
    } else if (device->fails && state->has_answered && s->facts->is_complete) {
        /* While the devices cannot even be listed, the fault is more likely ours. */
        fault(s, "fails every query (%s); it answered before. %s", problem, ADVICE);
    } else if (device->fails) {
        unknown(s, CAUSE_BLIND, "cannot be read (%s).", problem);
    } else {
        unknown(s, s->settled ? CAUSE_BLIND : CAUSE_STARTING,
                device->is_stale ? "has only stale data." : "shows no port.");
    }
}

const struct check device_responsive_check = {
    .name = "device_responsive",
    .finds = "A poll that is stuck, or port queries that all fail on an adapter that answered before. An EFA that left "
             "a command unanswered",
    .advice = "Look in the kernel log. Reset the adapter, or reboot",
    .severity = STATUS_CRITICAL,
    .judge_device = judge_device,
    .evidence = {&hca_port_state, &fact_device_lost_commands},
    .also_reads = {&fact_kernel_line},
    .state_size = sizeof(struct state),
    .saved = (const struct saved[]){SAVE_FLAG(struct state, has_answered), {0}},
};
