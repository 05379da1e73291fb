#include "lib/probe/transfer.h"

/* Times here are seconds, because a small message takes about one microsecond. */
#define WARM_UP_SHARE 0.1
#define LOOKOUT_INTERVAL 0.01
/* No more is queued than takes this long, so that a slow adapter too is done on time. */
#define BACKLOG 0.05
/* So that a few completions that come together do not pass for a high pace. */
#define LEAST_TIME_FOR_PACE 0.02
/* Longer than all retries of a lost packet, whose error says more than a timeout does. */
#define HARDWARE_PATIENCE 1.0
#define SOFTWARE_PATIENCE 10.0
/* A longer gap between two looks at the completions means that we were not running. */
#define LONGEST_LOOK 100e-6
#define LEAST_OBSERVED_SHARE 0.25

/* Up to here a doorbell and a completion for each message would be the limit, so they go in chains. */
#define LARGEST_CHAINED 8192

#define LATENCY_SIZE 2
#define LATENCY_SAMPLES 1000
/* Enough for the median to leave out those that the lookout or another program held up. */
#define LEAST_LATENCY_SAMPLES 9

/* A stream of chains, each of which gives one completion. */
struct flow {
    struct loopback *loopback;
    const struct lookout *lookout;
    size_t size;
    unsigned chain, queued[LOOPBACK_PAIRS];
    uint64_t posted, completed;
    double started, now, progressed, looked_out;
};

static double seconds_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static struct flow flow_start(struct loopback *loopback, const struct lookout *lookout, size_t size, unsigned chain)
{
    double now = seconds_now();

    return (struct flow){loopback, lookout, size, chain, .started = now, .now = now, .progressed = now};
}

static bool post(struct flow *flow, unsigned pair)
{
    flow->queued[pair]++;
    flow->posted++;
    return loopback_post(flow->loopback, pair, flow->chain, flow->size);
}

/* Takes every completion that is there, and then reads the clock. */
static bool reap(struct flow *flow)
{
    struct probe_report *report = flow->loopback->report;
    struct ibv_wc batch[32];
    uint64_t before = flow->completed;
    double previous_look = flow->now;
    int count;

    do {
        count = ibv_poll_cq(flow->loopback->completions, LENGTH(batch), batch);
        if (count < 0)
            return probe_end(report, PROBE_TRANSFER_FAILED, "cannot poll the completion queue");
        FOREACH_N (completion, batch, count) {
            if (completion->status != IBV_WC_SUCCESS)
                return probe_end(report, PROBE_TRANSFER_FAILED, "a message failed: %s (vendor error 0x%x)",
                                 verbs.wc_status_str(completion->status), completion->vendor_err);
            if (completion->wr_id >= LOOPBACK_PAIRS || flow->queued[completion->wr_id] == 0)
                return probe_end(report, PROBE_TRANSFER_FAILED, "a message completed that was never sent");
            flow->queued[completion->wr_id]--;
            flow->completed++;
            report->messages += flow->chain;
            report->bytes += flow->chain * flow->size;
        }
    } while (count == LENGTH(batch));

    /* Judged by the previous look: we may have been stopped for any time since this one. */
    double patience = report->is_software ? SOFTWARE_PATIENCE : HARDWARE_PATIENCE;
    flow->now = seconds_now();
    if (flow->completed > before)
        flow->progressed = flow->now;
    return previous_look - flow->progressed < patience ||
           probe_end(report, PROBE_TIMEOUT, "no message completed for %g s", patience);
}

static bool look_out(struct flow *flow)
{
    if (flow->now - flow->looked_out < LOOKOUT_INTERVAL)
        return true;

    bool go_on = flow->lookout->may_go_on(flow->lookout->data);
    flow->looked_out = seconds_now();
    return go_on;
}

static bool drain(struct flow *flow)
{
    while (flow->completed < flow->posted)
        if (!look_out(flow) || !reap(flow))
            return false;
    return true;
}

/* Fills each queue as far as the pace so far allows. */
static bool top_up(struct flow *flow, double chains_per_second)
{
    double affordable = chains_per_second * BACKLOG / LOOPBACK_PAIRS;
    unsigned room = LOOPBACK_DEPTH / flow->chain;
    unsigned depth = affordable < room ? MAX((unsigned)affordable, 1) : room;

    for (unsigned pair = 0; pair < LOOPBACK_PAIRS; pair++)
        while (flow->queued[pair] < depth)
            if (!post(flow, pair))
                return false;
    return true;
}

/* The chains that completed while we were there to keep the adapter busy, and how long that was. */
struct tally {
    uint64_t chains;
    double time;
};

/* Streams for `duration` and until the queues are empty again, so that no message counts only in part. */
static bool stream(struct flow *flow, double duration, double chains_per_second, struct tally *ret)
{
    bool is_software = flow->loopback->report->is_software, was_present = true;

    *ret = (struct tally){0};
    flow->started = flow->progressed = flow->now = seconds_now();
    do {
        double then = flow->now;
        uint64_t before = flow->completed;

        if (then - flow->started < duration && !top_up(flow, chains_per_second))
            return false;
        if (!look_out(flow) || !reap(flow))
            return false;

        /*
         * Hardware that ran dry in our absence was not slow, so that time is left out. So is the next look, which may
         * be the first to see what was done meanwhile. Software does its work in just those absences.
         */
        bool is_present = is_software || flow->now - then <= LONGEST_LOOK;
        if (is_present && was_present) {
            ret->chains += flow->completed - before;
            ret->time += flow->now - then;
        }
        was_present = is_present;
        chains_per_second = MAX(chains_per_second, (double)ret->chains / MAX(ret->time, LEAST_TIME_FOR_PACE));
    } while (flow->now - flow->started < duration || flow->completed < flow->posted);
    return true;
}

bool transfer_bandwidth(struct loopback *loopback, const struct lookout *lookout, usec_t duration, double *ret)
{
    size_t size = loopback->message_size;
    struct flow flow = flow_start(loopback, lookout, size, size <= LARGEST_CHAINED ? LONGEST_CHAIN : 1);
    struct tally tally;

    if (!stream(&flow, WARM_UP_SHARE * to_seconds(duration), 0, &tally) ||
        !stream(&flow, to_seconds(duration), (double)flow.completed / (flow.now - flow.started), &tally))
        return false;
    if (tally.chains == 0 || tally.time < LEAST_OBSERVED_SHARE * to_seconds(duration))
        return probe_end(loopback->report, PROBE_BUSY, "other work left the probe too little CPU time");
    *ret = (double)(tally.chains * flow.chain * size) / tally.time;
    return true;
}

static int compare_times(const void *a, const void *b)
{
    double first = *(const double *)a, second = *(const double *)b;

    return (first > second) - (first < second);
}

bool transfer_latency(struct loopback *loopback, const struct lookout *lookout, usec_t duration, double *ret)
{
    struct flow flow = flow_start(loopback, lookout, LATENCY_SIZE, 1);
    double times[LATENCY_SAMPLES];
    size_t count = 0;

    while (count < LATENCY_SAMPLES &&
           (count < LEAST_LATENCY_SAMPLES || flow.now - flow.started < to_seconds(duration))) {
        double posted_at = seconds_now();

        if (!post(&flow, 0) || !drain(&flow))
            return false;
        times[count++] = flow.now - posted_at;
    }
    qsort(times, count, sizeof(*times), compare_times);
    *ret = times[count / 2];
    return true;
}
