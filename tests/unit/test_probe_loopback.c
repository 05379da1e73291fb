/* The verbs side of the probe, against a made-up adapter and clock: speeds and faults that Soft-RoCE lacks. */
#include <errno.h>
#include <sys/syscall.h>

#include "lib/probe/transfer.h"
#include "tests/unit/suite.h"

#define GIGABIT (1e9 / 8)
#define QUEUE_SIZE (LOOPBACK_PAIRS * LOOPBACK_DEPTH)
#define MESSAGE_DELAY 1.5e-6

static struct adapter {
    double rate;              /* bytes per second */
    double slice, absence;    /* the probe's thread runs for the one, and is then stopped for the other */
    unsigned failing_verb;    /* counted from 1 */
    uint64_t failing_message; /* likewise */
    bool corrupts;
    unsigned lookouts_allowed; /* 0: any number */

    double now, stops_at, free_at;
    struct {
        double done_at;
        uint64_t id;
    } queue[QUEUE_SIZE];
    uint64_t posted, polled, bytes;
    unsigned verbs_called, lookouts;
    int objects;
    bool copied[LOOPBACK_PAIRS];
} adapter;

static void pass_time(void)
{
    adapter.now += 0.5e-6 * (double)(1 + random_below(4));
    if (adapter.absence > 0 && adapter.now > adapter.stops_at) {
        adapter.now += adapter.absence;
        adapter.stops_at = adapter.now + adapter.slice;
    }
}

/* Replaces the C library's, while an adapter is being simulated. */
int clock_gettime(clockid_t id, struct timespec *time) /* NOLINT(readability-inconsistent-declaration-*) */
{
    if (adapter.rate == 0)
        return (int)syscall(SYS_clock_gettime, id, time);
    pass_time();
    time->tv_sec = (time_t)adapter.now;
    time->tv_nsec = (long)((adapter.now - (double)time->tv_sec) * 1e9);
    return 0;
}

static int post_send(UNUSED struct ibv_qp *pair, struct ibv_send_wr *chain, UNUSED struct ibv_send_wr **rejected)
{
    for (const struct ibv_send_wr *request = chain; request; request = request->next) {
        char *local = (char *)request->sg_list->addr, *remote = (char *)request->wr.rdma.remote_addr;
        bool reads = request->opcode == IBV_WR_RDMA_READ;
        size_t size = request->sg_list->length;

        /* Once is enough, since every message is the same. */
        if (!adapter.copied[request->wr_id]) {
            memcpy(reads ? local : remote, reads ? remote : local, size);
            if (adapter.corrupts && request->wr_id == LOOPBACK_PAIRS - 1)
                (reads ? local : remote)[size - 1] ^= 1;
            adapter.copied[request->wr_id] = true;
        }
        adapter.bytes += size;
        adapter.free_at = MAX(adapter.free_at, adapter.now) + (double)size / adapter.rate;
        if (request->send_flags & IBV_SEND_SIGNALED) {
            if (adapter.posted - adapter.polled == QUEUE_SIZE)
                return ENOMEM;
            adapter.queue[adapter.posted % QUEUE_SIZE].done_at = adapter.free_at + MESSAGE_DELAY;
            adapter.queue[adapter.posted++ % QUEUE_SIZE].id = request->wr_id;
        }
    }
    return 0;
}

static int poll_cq(UNUSED struct ibv_cq *queue, int room, struct ibv_wc *ret)
{
    int count = 0;

    pass_time();
    while (count < room && adapter.polled < adapter.posted &&
           adapter.queue[adapter.polled % QUEUE_SIZE].done_at <= adapter.now) {
        ret[count] = (struct ibv_wc){.wr_id = adapter.queue[adapter.polled++ % QUEUE_SIZE].id};
        ret[count++].status = adapter.polled == adapter.failing_message ? IBV_WC_RETRY_EXC_ERR : IBV_WC_SUCCESS;
    }
    return count;
}

static struct ibv_context context = {.ops = {.post_send = post_send, .poll_cq = poll_cq}};

static int verb_error(void)
{
    return errno = ++adapter.verbs_called == adapter.failing_verb ? EIO : 0;
}

/* Each kind of object starts with its context. */
static void *create(size_t size)
{
    struct ibv_context **object = verb_error() ? NULL : calloc(1, size);

    if (object) {
        *object = &context;
        adapter.objects++;
    }
    return object;
}

static int destroy(void *object)
{
    if (object != &context)
        free(object);
    adapter.objects--;
    return 0;
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define CREATOR(type, name, ...)                                                                                       \
    static struct type *name(__VA_ARGS__)                                                                              \
    {                                                                                                                  \
        return create(sizeof(struct type));                                                                            \
    }
#define DESTROYER(type, name)                                                                                          \
    static int name(struct type *object)                                                                               \
    {                                                                                                                  \
        return destroy(object);                                                                                        \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

CREATOR(ibv_pd, alloc_pd, UNUSED struct ibv_context *owner)
CREATOR(ibv_cq, create_cq, UNUSED struct ibv_context *owner, UNUSED int size, UNUSED void *data,
        UNUSED struct ibv_comp_channel *channel, UNUSED int vector)
CREATOR(ibv_qp, create_qp, UNUSED struct ibv_pd *domain, UNUSED struct ibv_qp_init_attr *attributes)
CREATOR(ibv_mr, reg_mr_iova2, UNUSED struct ibv_pd *domain, UNUSED void *memory, UNUSED size_t size,
        UNUSED uint64_t address, UNUSED unsigned access)
DESTROYER(ibv_context, close_device)
DESTROYER(ibv_pd, dealloc_pd)
DESTROYER(ibv_cq, destroy_cq)
DESTROYER(ibv_qp, destroy_qp)
DESTROYER(ibv_mr, dereg_mr)

static int query_device(UNUSED struct ibv_context *owner, struct ibv_device_attr *ret)
{
    *ret = (struct ibv_device_attr){.max_qp_rd_atom = 16, .max_qp_init_rd_atom = 16};
    return verb_error();
}

static int modify_qp(UNUSED struct ibv_qp *pair, UNUSED struct ibv_qp_attr *attributes, UNUSED int fields)
{
    return verb_error();
}

static const char *wc_status_str(enum ibv_wc_status status)
{
    return status == IBV_WC_RETRY_EXC_ERR ? "retries exceeded" : "other";
}

static bool may_go_on(void *report)
{
    adapter.now += 60e-6;
    return ++adapter.lookouts != adapter.lookouts_allowed || probe_end(report, PROBE_BUSY, "a job began");
}

/* Also checks that nothing is left, however the run ends. */
static struct probe_report run(struct adapter settings, bool reads)
{
    struct probe_report report = {0};
    struct loopback loopback = {&report, reads, PROBE_MESSAGE_SIZE, &context};
    const struct lookout lookout = {may_go_on, &report};

#define OWN(name) .name = (name)
    verbs = (struct verbs){OWN(alloc_pd),     OWN(create_cq),    OWN(create_qp),  OWN(reg_mr_iova2),
                           OWN(close_device), OWN(dealloc_pd),   OWN(destroy_cq), OWN(destroy_qp),
                           OWN(dereg_mr),     OWN(query_device), OWN(modify_qp),  OWN(wc_status_str)};
    adapter = settings;
    adapter.objects = 1;
    report.point_count =
        loopback_connect(&loopback, &(struct address){0}) && loopback_load(&loopback, PROBE_MESSAGE_SIZE) &&
        transfer_bandwidth(&loopback, &lookout, 200 * MILLISECOND, &report.points[0].bandwidth) &&
        transfer_latency(&loopback, &lookout, 20 * MILLISECOND, &report.latency) && loopback_unload(&loopback);
    loopback_close(&loopback);
    adapter.rate = 0;
    ck_assert_int_eq(adapter.objects, 0);
    ck_assert_ptr_null(loopback.memory);
    ck_assert_uint_eq(report.point_count, report.status == PROBE_OK);
    return report;
}

START_TEST(measures_any_speed_within_its_time)
{
    static const double gigabits[] = {0.5, 8, 32, 100, 400, 800};

    FOREACH (speed, gigabits) {
        struct probe_report report = run((struct adapter){*speed * GIGABIT}, random_below(2));

        ck_assert_double_eq_tol(probe_bandwidth(&report) / GIGABIT, *speed, *speed * 0.005);
        ck_assert_uint_eq(report.bytes, adapter.bytes);
        ck_assert_double_gt(report.latency, MESSAGE_DELAY);
        ck_assert_double_lt(report.latency, 5 * MESSAGE_DELAY);
        ck_assert_double_lt(adapter.now, 0.4);
    }
}
END_TEST

START_TEST(a_thread_short_of_cpu_never_makes_an_adapter_look_slow)
{
    unsigned measured = 0, discarded = 0;

    for (int i = 0; i < 60; i++) {
        double rate = (double)(100 + random_below(701)) * GIGABIT;
        struct probe_report report = run((struct adapter){rate, .slice = 1e-3 * (double)(1 + random_below(5)),
                                                          .absence = 1e-3 * (double)(1 + random_below(16))},
                                         false);

        measured += report.status == PROBE_OK;
        discarded += report.status == PROBE_BUSY;
        if (report.status == PROBE_OK)
            ck_assert_double_eq_tol(probe_bandwidth(&report), rate, rate * 0.03);
    }
    ck_assert_uint_eq(measured + discarded, 60);
    ck_assert(measured > 0 && discarded > 0);
}
END_TEST

START_TEST(one_wrong_bit_is_corruption)
{
    ck_assert_int_eq(run((struct adapter){100 * GIGABIT, .corrupts = true}, false).status, PROBE_CORRUPT);
    ck_assert_int_eq(run((struct adapter){100 * GIGABIT, .corrupts = true}, true).status, PROBE_CORRUPT);
}
END_TEST

START_TEST(any_failed_completion_fails_the_run)
{
    for (int i = 0; i < 10; i++) {
        struct probe_report report =
            run((struct adapter){100 * GIGABIT, .failing_message = 1 + random_below(10000)}, false);

        ck_assert_int_eq(report.status, PROBE_TRANSFER_FAILED);
        ck_assert_ptr_nonnull(strstr(report.detail, "retries exceeded"));
        ck_assert_uint_eq(report.messages, adapter.failing_message - 1);
    }
}
END_TEST

START_TEST(an_adapter_that_completes_nothing_times_out)
{
    ck_assert_int_eq(run((struct adapter){.rate = 1}, false).status, PROBE_TIMEOUT);
    ck_assert_double_eq_tol(adapter.now, 1, 0.01);
}
END_TEST

START_TEST(a_job_stops_it_at_once)
{
    ck_assert_int_eq(run((struct adapter){100 * GIGABIT, .lookouts_allowed = 5}, false).status, PROBE_BUSY);
    ck_assert_double_lt(adapter.now, 0.06);
}
END_TEST

START_TEST(each_verb_may_fail)
{
    ck_assert_int_eq(run((struct adapter){GIGABIT}, false).status, PROBE_OK);
    for (unsigned verb = adapter.verbs_called; verb > 0; verb--)
        ck_assert_int_eq(run((struct adapter){GIGABIT, .failing_verb = verb}, false).status, PROBE_SETUP_FAILED);
}
END_TEST

SUITE("probe loopback", measures_any_speed_within_its_time, a_thread_short_of_cpu_never_makes_an_adapter_look_slow,
      one_wrong_bit_is_corruption, any_failed_completion_fails_the_run, an_adapter_that_completes_nothing_times_out,
      a_job_stops_it_at_once, each_verb_may_fail)
