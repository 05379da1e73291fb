/* Who is using each device. Queue pairs are never listed: that costs a firmware command for each. */
#include "collectors/collector.h"
#include "lib/node/workload.h"
#include "lib/util/log.h"

/* The kernel's time for a dump grows with the square of its length, and is spent under a lock that jobs need. */
#define MAX_LISTED_OBJECTS 50000

enum { INFO, CONTEXTS, REGIONS, BYTES };

/* The label is not `job`, which Prometheus keeps for itself. */
static const struct family families[] = {
    [INFO] = {PER_DEVICE,
              GAUGE,
              "hca_job_info",
              "A Slurm job, Kubernetes pod or systemd unit that has the device open.",
              {"kind", "id"}},
    [CONTEXTS] =
        {PER_DEVICE, GAUGE, "hca_job_contexts", "Verbs contexts that the job has open on the device.", {"kind", "id"}},
    [REGIONS] = {PER_DEVICE,
                 GAUGE,
                 "hca_job_memory_regions",
                 "Memory regions that the job has registered with the device.",
                 {"kind", "id"}},
    [BYTES] = {PER_DEVICE,
               GAUGE,
               "hca_job_registered_bytes",
               "Total length of the job's memory regions on the device.",
               {"kind", "id"}},
};

SHARE_FAMILY(hca_job_info, INFO);

static const char *const kind_names[] = {
    [WORKLOAD_OTHERS] = "others",         [WORKLOAD_UNKNOWN] = "unknown", [WORKLOAD_SYSTEMD] = "systemd",
    [WORKLOAD_KUBERNETES] = "kubernetes", [WORKLOAD_SLURM] = "slurm",
};

static uint64_t job_limit;

static const struct flag flags[] = {
    {"collector.jobs.limit", "COUNT", "32", flag_number, &job_limit,
     "Jobs shown for each device; the smallest beyond that are summed as one"},
    {0},
};

struct survey {
    struct resource_summary summary;
    struct census census;
};

/* Adds one kind of object to the census, and returns whether all of that kind are now in it. */
static bool list(struct collection *c, struct survey *survey, const char *kind, unsigned command, nldev_handler *take)
{
    const struct resource_count *open = resource_summary_find(&survey->summary, kind);

    if (!open || open->count == 0)
        return open;
    if (open->count > MAX_LISTED_OBJECTS) {
        log_once(LOG_WARNING, "%s: more than %d objects of kind %s are open; not asking whose they are",
                 c->device->name, MAX_LISTED_OBJECTS, kind);
        return false;
    }

    int r = device_query(c->device, command, true, NLDEV_ANY, take, &survey->census);
    if (r == -EINVAL)
        log_once(LOG_INFO, "the kernel does not tell who holds RDMA objects of kind %s", kind);
    return r != -EINVAL && got(c, r, "the list of open objects");
}

static void collect(struct collection *c)
{
    CLEANUP(buffer_done) struct buffer workloads = {0};
    struct survey survey = {0};
    int r = device_query(c->device, RDMA_NLDEV_CMD_RES_GET, false, NLDEV_ANY, take_resource_summary, &survey.summary);

    if (r == -ENOSYS || !got(c, r, "the resource counts"))
        return;
    const struct resource_count *contexts = resource_summary_find(&survey.summary, "ctx");
    if (contexts && contexts->count == 0)
        return;

    bool has_contexts = list(c, &survey, "ctx", RDMA_NLDEV_CMD_RES_CTX_GET, census_take_contexts);
    list(c, &survey, "pd", RDMA_NLDEV_CMD_RES_PD_GET, census_take_domains);
    bool has_regions = list(c, &survey, "mr", RDMA_NLDEV_CMD_RES_MR_GET, census_take_regions);
    r = workloads_from_census(&c->host->proc, &survey.census, job_limit, &workloads);
    census_done(&survey.census);
    if (!got(c, r, "the jobs"))
        return;

    FOREACH_N (workload, BUFFER_ITEMS(&workloads, struct workload), BUFFER_COUNT(&workloads, struct workload)) {
        const char *const *labels = LABELS(kind_names[workload->kind], if_known(workload->id));

        if (workload->kind == WORKLOAD_UNKNOWN)
            log_once(LOG_INFO, "%s: a user's job is unknown; the jobs collector needs to see the host's processes",
                     c->device->name);
        emit(c, &families[INFO], COUNT(1), labels);
        if (has_contexts)
            emit(c, &families[CONTEXTS], COUNT(workload->holdings.contexts), labels);
        if (has_regions) {
            emit(c, &families[REGIONS], COUNT(workload->holdings.regions), labels);
            emit(c, &families[BYTES], COUNT(workload->holdings.bytes), labels);
        }
    }
}

const struct collector jobs_collector = {
    .name = "jobs",
    .help = "The Slurm jobs, Kubernetes pods and systemd units that use each adapter",
    .scope = SCOPE_DEVICE_BACKGROUND,
    .off_by_default = true,
    .on_virtual_functions = true, /* which is what pods are given */
    .interval = 30 * SECOND,
    .flags = flags,
    FAMILIES(families),
    .collect = collect,
};
