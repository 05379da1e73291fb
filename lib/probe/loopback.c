#include "lib/probe/loopback.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "lib/util/clock.h"
#include "lib/util/log.h"

#define KIB ((size_t)1024)
/* Room for the queues, which hardware drivers pin too. */
#define QUEUE_MEMORY (1024 * KIB)
/* So that the pairs' targets share no cache line. */
#define LEAST_STRIDE (4 * KIB)

static size_t stride(size_t message_size)
{
    return MAX(message_size, LEAST_STRIDE);
}

/* Larger messages share one target, to need less pinned memory. */
static size_t target_count(size_t message_size)
{
    return message_size <= PROBE_MESSAGE_SIZE ? LOOPBACK_PAIRS : 1;
}

static size_t memory_size(size_t message_size)
{
    return (1 + target_count(message_size)) * stride(message_size);
}

static char *target(const struct loopback *loopback, size_t pair)
{
    size_t size = loopback->message_size;

    return loopback->memory + (1 + pair % target_count(size)) * stride(size);
}

bool loopback_refused(struct loopback *loopback, int error, const char *action)
{
    size_t needed = memory_size(loopback->largest_message) + QUEUE_MEMORY;
    struct rlimit limit = {RLIM_INFINITY};

    (void)getrlimit(RLIMIT_MEMLOCK, &limit);
    /* A limit of 0 gives EPERM. */
    if ((error == ENOMEM || error == EPERM) && limit.rlim_cur < needed)
        return probe_end(loopback->report, PROBE_MEMLOCK,
                         "messages of %zu KiB need %zu KiB of locked memory, and the limit is %ju KiB; "
                         "raise ulimit -l or LimitMEMLOCK=",
                         loopback->largest_message / KIB, needed / KIB, (uintmax_t)limit.rlim_cur / KIB);
    /* Runs that hang on other adapters keep their share of the limit. */
    if (error == ENOMEM && limit.rlim_cur != RLIM_INFINITY)
        return probe_end(loopback->report, PROBE_MEMLOCK, "cannot %s: out of memory, with %ju KiB allowed to be locked",
                         action, (uintmax_t)limit.rlim_cur / KIB);

    enum probe_status status = error == EPERM || error == EACCES ? PROBE_PERMISSION
                               : error == EOPNOTSUPP             ? PROBE_UNSUPPORTED
                                                                 : PROBE_SETUP_FAILED;
    return probe_end(loopback->report, status, "cannot %s: %s", action, error_text(-error));
}

static bool create_queue_pair(struct loopback *loopback, uint32_t depth, struct ibv_qp **ret)
{
    struct ibv_qp_init_attr attributes = {
        .send_cq = loopback->completions,
        .recv_cq = loopback->completions,
        .cap = {.max_send_wr = depth, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1},
        .qp_type = IBV_QPT_RC,
    };

    *ret = verbs.create_qp(loopback->domain, &attributes);
    if (!*ret)
        loopback_refused(loopback, errno, "create a queue pair");
    return *ret;
}

static bool connect_to(struct loopback *loopback, struct ibv_qp *own, const struct ibv_qp *peer,
                       const struct address *address, uint8_t reads_at_once)
{
    static const struct {
        enum ibv_qp_state state;
        int fields;
    } steps[] = {
        {IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS},
        {IBV_QPS_RTR, IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
                          IBV_QP_MIN_RNR_TIMER},
        {IBV_QPS_RTS, IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC},
    };
    struct ibv_qp_attr attributes = {
        .pkey_index = address->pkey_index,
        .port_num = address->path.port_num,
        .qp_access_flags = loopback->reads ? IBV_ACCESS_REMOTE_READ : IBV_ACCESS_REMOTE_WRITE,
        .ah_attr = address->path,
        .path_mtu = address->mtu,
        .dest_qp_num = peer->qp_num,
        .max_dest_rd_atomic = reads_at_once,
        .max_rd_atomic = reads_at_once,
        .min_rnr_timer = 12,
        /* 67 ms as is usual, or 4 s where packets wait for a CPU, and sending them again only adds to that. */
        .timeout = loopback->report->is_software ? 20 : 14,
        .retry_cnt = 7,
        .rnr_retry = 7,
    };

    FOREACH (step, steps) {
        attributes.qp_state = step->state;
        int error = verbs.modify_qp(own, &attributes, IBV_QP_STATE | step->fields);
        if (error)
            return loopback_refused(loopback, error, "connect a queue pair");
    }
    return true;
}

bool loopback_connect(struct loopback *loopback, const struct address *address)
{
    struct ibv_device_attr device;
    int error = verbs.query_device(loopback->context, &device);

    if (error)
        return loopback_refused(loopback, error, "query the device");
    loopback->domain = verbs.alloc_pd(loopback->context);
    if (!loopback->domain)
        return loopback_refused(loopback, errno, "allocate a protection domain");
    loopback->completions = verbs.create_cq(loopback->context, LOOPBACK_PAIRS * LOOPBACK_DEPTH, NULL, NULL, 0);
    if (!loopback->completions)
        return loopback_refused(loopback, errno, "create a completion queue");

    int most_reads = MIN(MIN(device.max_qp_rd_atom, device.max_qp_init_rd_atom), LOOPBACK_DEPTH);
    uint8_t reads_at_once = loopback->reads ? (uint8_t)most_reads : 1;
    for (size_t i = 0; i < LOOPBACK_PAIRS; i++) {
        struct ibv_qp **requester = &loopback->requesters[i], **responder = &loopback->responders[i];

        if (!create_queue_pair(loopback, LOOPBACK_DEPTH, requester) || !create_queue_pair(loopback, 1, responder) ||
            !connect_to(loopback, *requester, *responder, address, reads_at_once) ||
            !connect_to(loopback, *responder, *requester, address, reads_at_once))
            return false;
    }
    return true;
}

static void deregister(struct loopback *loopback)
{
    if (loopback->region)
        (void)verbs.dereg_mr(TAKE(loopback->region));
}

static void unmap(struct loopback *loopback)
{
    if (loopback->memory)
        munmap(TAKE(loopback->memory), memory_size(loopback->message_size));
}

/* The kernel frees, with the context, whatever one of these calls fails to. */
void loopback_close(struct loopback *loopback)
{
    FOREACH (requester, loopback->requesters)
        if (*requester)
            (void)verbs.destroy_qp(TAKE(*requester));
    FOREACH (responder, loopback->responders)
        if (*responder)
            (void)verbs.destroy_qp(TAKE(*responder));
    deregister(loopback);
    if (loopback->completions)
        (void)verbs.destroy_cq(TAKE(loopback->completions));
    if (loopback->domain)
        (void)verbs.dealloc_pd(TAKE(loopback->domain));
    if (loopback->context)
        (void)verbs.close_device(TAKE(loopback->context));
    unmap(loopback);
}

/* No two words alike, so that misplaced data shows; and no byte 0, which is what a target starts as. */
static void fill(uint64_t *words, size_t count)
{
    uint64_t state = monotonic_now();

    FOREACH_N (word, words, count) {
        state = state * UINT64_C(6364136223846793005) + 1;
        *word = state | (state & 0x80 ? UINT64_C(0x0101010101010101) : UINT64_C(0x4040404040404040));
    }
}

bool loopback_load(struct loopback *loopback, size_t message_size)
{
    size_t size = memory_size(message_size);
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (memory == MAP_FAILED)
        return loopback_refused(loopback, errno, "allocate memory");
    loopback->memory = memory;
    loopback->message_size = message_size;
    fill(memory, stride(message_size) / sizeof(uint64_t));

    /* Some processors reach the link's rate only with relaxed ordering, which perftest also asks for. */
    unsigned access = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_RELAXED_ORDERING |
                      (loopback->reads ? IBV_ACCESS_REMOTE_READ : IBV_ACCESS_REMOTE_WRITE);
    loopback->region = verbs.reg_mr_iova2(loopback->domain, memory, size, (uintptr_t)memory, access);
    return loopback->region || loopback_refused(loopback, errno, "register memory");
}

bool loopback_post(struct loopback *loopback, unsigned pair, unsigned count, size_t size)
{
    uintptr_t from = (uintptr_t)loopback->memory, to = (uintptr_t)target(loopback, pair);
    struct ibv_sge local = {loopback->reads ? to : from, (uint32_t)size, loopback->region->lkey};
    struct ibv_send_wr chain[LONGEST_CHAIN], *rejected;

    for (unsigned i = 0; i < count; i++)
        chain[i] = (struct ibv_send_wr){
            .wr_id = pair,
            .next = i + 1 < count ? &chain[i + 1] : NULL,
            .sg_list = &local,
            .num_sge = 1,
            .opcode = loopback->reads ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE,
            .send_flags = i + 1 < count ? 0 : IBV_SEND_SIGNALED,
            .wr.rdma = {loopback->reads ? from : to, loopback->region->rkey},
        };

    int error = ibv_post_send(loopback->requesters[pair], chain, &rejected);
    return !error ||
           probe_end(loopback->report, PROBE_TRANSFER_FAILED, "cannot post a message: %s", error_text(-abs(error)));
}

bool loopback_unload(struct loopback *loopback)
{
    bool intact = true;

    /* First, since a completion does not promise that relaxed writes have reached memory. */
    deregister(loopback);
    for (size_t pair = 0; pair < target_count(loopback->message_size); pair++)
        intact &= memcmp(target(loopback, pair), loopback->memory, loopback->message_size) == 0;
    unmap(loopback);
    return intact || probe_end(loopback->report, PROBE_CORRUPT,
                               "messages of %zu bytes completed without error, but their data arrived changed",
                               loopback->message_size);
}
