#include "lib/node/workload.h"
#include "tests/unit/suite.h"

#define POD "0f6b1c52-7d1e-4c0a-9a37-5be2d8c41e90"
#define SLICED_POD "0f6b1c52_7d1e_4c0a_9a37_5be2d8c41e90"
#define STATIC_POD "6a1f0c9e4b7d2385a0c1e2f3d4b5a697"

START_TEST(cgroups_name_the_workload)
{
    static const struct {
        const char *cgroups;
        enum workload_kind kind;
        const char *id;
    } cases[] = {
        {"0::/system.slice/slurmstepd.scope/job_4711/step_batch/user/task_0\n", WORKLOAD_SLURM, "4711"},
        {"0::/system.slice/node01_slurmstepd.scope/job_7/step_0\n", WORKLOAD_SLURM, "7"},
        {"0::/system.slice/slurmstepd.scope/s8FJ3K2M9QW100/step_0/user\n", WORKLOAD_SLURM, "s8FJ3K2M9QW100"},
        {"0::/system.slice/slurmstepd.scope/system\n", WORKLOAD_SYSTEMD, "slurmstepd.scope"},
        {"9:pids:/system.slice/slurmd.service\n4:cpuset:/slurm/uid_1000/job_88/step_0\n"
         "1:name=systemd:/system.slice/slurmd.service\n0::/\n",
         WORKLOAD_SLURM, "88"},
        {"3:freezer:/slurm_node01/uid_0/job_9/step_extern", WORKLOAD_SLURM, "9"},
        {"0::/kubepods/pod" POD "/c0ffee/system.slice/slurmstepd.scope/job_5/step_0", WORKLOAD_SLURM, "5"},
        {"0::/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod" SLICED_POD ".slice/crio-1a.scope\n",
         WORKLOAD_KUBERNETES, POD},
        {"0::/../../kubepods-pod" SLICED_POD ".slice/cri-containerd-1a.scope\n", WORKLOAD_KUBERNETES, POD},
        {"5:memory:/system.slice/containerd.service/kubepods-besteffort-pod" SLICED_POD ".slice:cri-containerd:1a\n",
         WORKLOAD_KUBERNETES, POD},
        {"5:cpu,cpuacct:/kubepods/besteffort/pod" POD "/c0ffee\n", WORKLOAD_KUBERNETES, POD},
        {"0::/kubepods/burstable/pod" STATIC_POD "/c0ffee\n", WORKLOAD_KUBERNETES, STATIC_POD},
        {"0::/system.slice/podman.service/pod1234\n", WORKLOAD_SYSTEMD, "podman.service"},
        {"2:cpu:/user.slice\n1:name=systemd:/user.slice/user-1000.slice/session-3.scope\n", WORKLOAD_SYSTEMD,
         "session-3.scope"},
        {"0::/user.slice/user-1000.slice/user@1000.service/slurmstepd.scope/job_1\n", WORKLOAD_SYSTEMD,
         "user@1000.service"},
        {"0::/batch/job_12\n", WORKLOAD_UNKNOWN, ""},
        {"0::/slurm/uid_1/job_12x\n", WORKLOAD_UNKNOWN, ""},
        {"0::/\n", WORKLOAD_UNKNOWN, ""},
        {"", WORKLOAD_UNKNOWN, ""},
    };

    FOREACH (row, cases) {
        AUTO_FREE char *text = strdup(row->cgroups);
        struct workload workload = workload_from_cgroups(text);

        ck_assert_msg(workload.kind == row->kind && equal(workload.id, row->id), "%s: %d %s", row->cgroups,
                      workload.kind, workload.id);
    }
}

/* An entry of a dump. A PID of 0 is left out, as the kernel does for a thread that has ended. */
struct object {
    uint32_t number, pid, domain;
    uint64_t length;
    const char *module;
};

static void feed(struct census *census, uint16_t table, const struct object *objects, size_t count)
{
    _Alignas(struct nlmsghdr) char bytes[4096];
    struct nlmsghdr *message = mnl_nlmsg_put_header(bytes);
    struct nlattr *nest = mnl_attr_nest_start(message, table);
    bool regions = table == RDMA_NLDEV_ATTR_RES_MR;
    struct nldev_fields fields;

    FOREACH_N (object, objects, count) {
        struct nlattr *entry = mnl_attr_nest_start(message, (uint16_t)(table + 1));

        if (regions)
            mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_RES_MRN, object->number);
        mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_RES_PDN, object->domain);
        mnl_attr_put_u64(message, RDMA_NLDEV_ATTR_RES_MRLEN, object->length);
        if (object->pid)
            mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_RES_PID, object->pid);
        if (object->module)
            mnl_attr_put_strz(message, RDMA_NLDEV_ATTR_RES_KERN_NAME, object->module);
        mnl_attr_nest_end(message, entry);
    }
    mnl_attr_nest_end(message, nest);
    nldev_parse(mnl_nlmsg_get_payload(message), mnl_nlmsg_get_payload_len(message), &fields);
    ck_assert_int_eq((regions ? census_take_regions : census_take_domains)(&fields, census), 0);
}

START_TEST(each_region_is_charged_once_and_to_user_space_only)
{
    static const struct object domains[] = {{.domain = 1, .module = "rpcrdma"}, {.domain = 2, .pid = 50}};
    static const struct object first[] = {{1, 0, 1, 9999, "rpcrdma"}, {2, 50, 2, 1000}, {3, 0, 2, 200}};
    static const struct object resumed[] = {{3, 0, 2, 200}, {4, 50, 2, UINT64_MAX}, {7, 0, 9, 30}};
    CLEANUP(census_done) struct census census = {0};

    feed(&census, RDMA_NLDEV_ATTR_RES_PD, domains, LENGTH(domains));
    feed(&census, RDMA_NLDEV_ATTR_RES_MR, first, LENGTH(first));
    feed(&census, RDMA_NLDEV_ATTR_RES_MR, resumed, LENGTH(resumed));

    const struct holder *holders = BUFFER_ITEMS(&census.holders, struct holder);
    ck_assert_uint_eq(BUFFER_COUNT(&census.holders, struct holder), 2);
    ck_assert(holders[0].pid == 50 && holders[0].holdings.regions == 3 && holders[0].holdings.bytes == 1200);
    ck_assert(holders[1].pid == 0 && holders[1].holdings.regions == 1 && holders[1].holdings.bytes == 30);
}

START_TEST(processes_that_have_vanished_keep_their_bytes_as_unknown)
{
    CLEANUP(census_done) struct census census = {0};
    CLEANUP(buffer_done) struct buffer workloads = {0};
    uint64_t bytes = 0;

    for (int i = 0; i < 1000; i++) {
        struct holder holder = {(uint32_t)random_below(100), {.bytes = random_below(1 << 30)}};

        buffer_add(&census.holders, &holder, sizeof(holder));
        bytes += holder.holdings.bytes;
    }
    ck_assert_int_eq(workloads_from_census(&(struct tree){0}, &census, 1, &workloads), 0);
    ck_assert_uint_eq(BUFFER_COUNT(&workloads, struct workload), 1);
    ck_assert_int_eq(BUFFER_ITEMS(&workloads, struct workload)->kind, WORKLOAD_UNKNOWN);
    ck_assert_uint_eq(BUFFER_ITEMS(&workloads, struct workload)->holdings.bytes, bytes);
}

SUITE("workload", cgroups_name_the_workload, each_region_is_charged_once_and_to_user_space_only,
      processes_that_have_vanished_keep_their_bytes_as_unknown)
