/* Whether Slurm's jobs may lock, and so register, as much memory as they like. */
#include "daemon/health/presence.h"

#define SLURM "slurmd.service"

USES_FAMILIES(hca_service_memlock_limit_bytes, fact_service_memlock_read, hca_service_state, hca_node_memory_bytes);

static void judge_node(const struct subject *s)
{
    const struct evidence *node = &s->facts->evidence;
    double limit = find_labelled_fact(node, hca_service_memlock_limit_bytes, "unit", SLURM).value;

    if (!same_text(fact_label(find_service(s->facts, SLURM), "state"), "active"))
        not_applicable(s);
    else if (!find_labelled_fact(node, fact_service_memlock_read, "unit", SLURM).sample)
        unknown(s, CAUSE_BLIND, "The limit on locked memory of " SLURM " cannot be read.");
    else if (is_known(limit) && !(limit >= fact_of(s, hca_node_memory_bytes).value))
        fault(s,
              SLURM " may lock only %s, and its jobs can register no more; it should be unlimited. "
                    "Set LimitMEMLOCK=infinity in its unit.",
              SIZE_TEXT(limit));
    else
        pass(s);
}

const struct check memlock_check = {
    .name = "memlock",
    .finds = "A running `slurmd.service` that may lock less than the node's RAM",
    .advice = "Set `LimitMEMLOCK=infinity`",
    .severity = STATUS_WARNING,
    .judge_node = judge_node,
    .evidence = {&hca_service_state},
    .also_reads = {&hca_node_memory_bytes},
};
