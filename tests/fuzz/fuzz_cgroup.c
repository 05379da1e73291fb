/* The text of /proc/PID/cgroup, parts of which any user chooses. */
#include "lib/node/workload.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = as_text(data, size);
    AUTO_FREE char *scratch = as_text(data, size);
    struct workload workload = workload_from_cgroups(scratch);

    REQUIRE(workload.kind >= WORKLOAD_UNKNOWN && workload.kind <= WORKLOAD_SLURM);
    REQUIRE((workload.kind == WORKLOAD_UNKNOWN) == !*workload.id);
    REQUIRE(!strpbrk(workload.id, "/\n"));
    if (workload.kind == WORKLOAD_KUBERNETES)
        REQUIRE(workload.id[strspn(workload.id, "0123456789abcdef-")] == '\0');
    else
        REQUIRE(strstr(text, workload.id));
    return 0;
}
