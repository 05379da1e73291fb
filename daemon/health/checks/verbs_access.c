/* Whether jobs can open the adapter of an active port. */
#include "daemon/health/subject.h"

USES_FAMILIES(fact_driver_has_uverbs, fact_uverbs_node);

struct state {
    instant missed_at; /* the first list of nodes that lacked it */
};

#define NO_NODE                                                                                                        \
    "is active, but its adapter has no uverbs node, so no job can open it. "                                           \
    "Check the kernel log, and reload the driver."

static void judge_port(const struct subject *s)
{
    struct fact module = fact_of(s, fact_driver_has_uverbs);
    struct state *state = s->state;

    if (!module.sample)
        return;
    if (module.value == 0) {
        /* The kernel loads it when libibverbs asks for a node. */
        if (s->host->live)
            cannot_make(s, "ib_uverbs is not loaded, and the first job will load it");
        else
            not_applicable(s);
        return;
    }
    if (find_labelled_fact(&s->facts->evidence, fact_uverbs_node, "ibdev", s->device->name).sample) {
        state->missed_at = 0;
        pass(s);
        return;
    }
    /* The list may be older than the device, or than its name. */
    if (state->missed_at == 0)
        state->missed_at = module.read_at;
    if (module.read_at > state->missed_at || s->single_poll || s->raised) {
        fault(s, NO_NODE);
    } else {
        suspect(s, NO_NODE);
        read_again(s, fact_driver_has_uverbs);
    }
}

const struct check verbs_access_check = {
    .name = "verbs_access",
    .finds = "An active port whose adapter has no uverbs node, so that no job can open it",
    .advice = "Look in the kernel log. Reload the driver",
    .severity = STATUS_CRITICAL,
    .wait = WAIT_GRACE,
    .judge_port = judge_port,
    .occasion = WHILE_ACTIVE,
    .evidence = {&fact_driver_has_uverbs},
    .state_size = sizeof(struct state),
};
