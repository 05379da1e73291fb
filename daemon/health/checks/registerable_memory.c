/* Whether an mlx4 adapter can register all of the node's memory. */
#include "daemon/health/subject.h"

USES_FAMILIES(hca_device_registerable_memory_bytes, hca_node_memory_bytes);

static void judge_device(const struct subject *s)
{
    double limit = fact_of(s, hca_device_registerable_memory_bytes).value;
    double memory = fact_of(s, hca_node_memory_bytes).value;

    if (limit < memory)
        fault(s, "can register only %s; the node has %s. Raise mlx4_core's log_mtts_per_seg or log_num_mtt.",
              SIZE_TEXT(limit), SIZE_TEXT(memory));
    else if (limit >= memory)
        pass(s);
    else if (!is_known(limit))
        not_applicable(s);
}

const struct check registerable_memory_check = {
    .name = "registerable_memory",
    .finds = "An mlx4 adapter that can register less than the node's RAM",
    .advice = "Raise `log_mtts_per_seg` or `log_num_mtt`",
    .severity = STATUS_WARNING,
    .judge_device = judge_device,
    .evidence = {&hca_device_registerable_memory_bytes},
    .also_reads = {&hca_node_memory_bytes},
};
