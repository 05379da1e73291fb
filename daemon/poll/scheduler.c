#include "daemon/poll/scheduler.h"

#include <malloc.h>
#include <sys/eventfd.h>

#include "daemon/poll/cadence.h"
#include "daemon/poll/inventory.h"
#include "daemon/poll/timer.h"
#include "lib/node/reporters.h"

/* How long the first results wait for a slow device. */
#define LONGEST_FIRST_DELAY (500 * MILLISECOND)
/* A first poll that hangs reports no progress, so until all have ended we look this often. */
#define STALL_CHECK_INTERVAL (100 * MILLISECOND)
#define TRIM_INTERVAL (15 * SECOND)
#define TRIM_FOR (2 * MINUTE)
#define SLIGHTLY_LATE (10 * MILLISECOND)

struct scheduler {
    const struct plan *plan;
    publisher *publish;
    void *publish_data;

    struct inventory inventory;
    struct workers *workers;
    struct cadence cadence;
    sd_event_source *poll_timer, *start_timer, *publish_timer, *progress;

    struct poll_tick tick;
    usec_t polled_at; /* monotonic */
    bool is_first_poll, published;
    usec_t freed_at, trimmed_at;
    struct buffer reports;
    struct view view;
};

static void start_background_jobs(struct scheduler *scheduler)
{
    bool any = false;

    for (struct target *target = scheduler->inventory.devices; target; target = target->next) {
        if (!job_found_device_answering(target->jobs[0]))
            continue;
        inventory_add_background_jobs(&scheduler->inventory, target);
        FOREACH_N (job, target->jobs + 1, target->job_count - 1)
            any |= job_submit_if_due(*job, target->jobs[0], scheduler->workers, &scheduler->tick);
    }
    if (any)
        workers_start(scheduler->workers);
}

static void report_target(struct scheduler *scheduler, const struct target *target, usec_t now)
{
    FOREACH_N (job, target->jobs, target->job_count)
        job_report(*job, target->name ? target->jobs[0] : NULL, now, &scheduler->reports);
}

/*
 * malloc() keeps what devices that have gone were using. Others let go of their share later: the pages at the next
 * scrapes, and the totals after a minute. So this is repeated, each time after as long again, up to TRIM_INTERVAL.
 */
static void return_memory(struct scheduler *scheduler, size_t freed_devices, usec_t now)
{
    if (freed_devices > 0)
        scheduler->freed_at = scheduler->trimmed_at = now;
    if (scheduler->freed_at == 0 || scheduler->trimmed_at - scheduler->freed_at > TRIM_FOR ||
        now - scheduler->trimmed_at < MIN(scheduler->trimmed_at - scheduler->freed_at, TRIM_INTERVAL))
        return;
    malloc_trim(0);
    scheduler->trimmed_at = now;
}

static void publish(struct scheduler *scheduler, usec_t now)
{
    buffer_reuse(&scheduler->reports);
    report_target(scheduler, &scheduler->inventory.node, now);
    for (const struct target *target = scheduler->inventory.devices; target; target = target->next)
        report_target(scheduler, target, now);
    scheduler->view.reports = BUFFER_ITEMS(&scheduler->reports, struct report);
    scheduler->view.count = BUFFER_COUNT(&scheduler->reports, struct report);
    scheduler->view.listing_error = scheduler->inventory.error;
    scheduler->publish(&scheduler->view, scheduler->publish_data);
    return_memory(scheduler, inventory_sweep(&scheduler->inventory), now);
}

static bool is_awaited(const struct target *target, usec_t now)
{
    FOREACH_N (job, target->jobs, target->job_count)
        if ((*job)->work.busy && (*job)->runs == 1 && !job_is_stalled(*job, now))
            return true;
    return false;
}

/* At first, results are published as soon as they are complete, and not at the usual time. */
static void advance_start(struct scheduler *scheduler, usec_t now)
{
    bool awaited = is_awaited(&scheduler->inventory.node, now);

    /* Polls first: one that ends after this look must not leave its background jobs unstarted. */
    for (const struct target *target = scheduler->inventory.devices; target; target = target->next)
        awaited |= is_awaited(target, now);
    start_background_jobs(scheduler);
    for (const struct target *target = scheduler->inventory.devices; target; target = target->next)
        awaited |= is_awaited(target, now);
    if (awaited)
        return;

    scheduler->view.ready = true;
    workers_want_progress(scheduler->workers, false);
    publish(scheduler, now);
}

static int on_progress(UNUSED sd_event_source *source, int fd, UNUSED uint32_t events, void *data)
{
    struct scheduler *scheduler = data;
    eventfd_t count;

    eventfd_read(fd, &count);
    if (!scheduler->view.ready)
        advance_start(scheduler, monotonic_now());
    return 0;
}

static int on_still_starting(sd_event_source *timer, UNUSED uint64_t due, void *data)
{
    struct scheduler *scheduler = data;
    usec_t now = monotonic_now();

    if (!scheduler->view.ready)
        advance_start(scheduler, now);
    if (!scheduler->view.ready)
        timer_arm(timer, now + STALL_CHECK_INTERVAL);
    return 0;
}

/* What finishes after this waits for the next publication, so that its age too stays constant. */
static int on_publish(UNUSED sd_event_source *timer, UNUSED uint64_t due, void *data)
{
    struct scheduler *scheduler = data;
    usec_t now = monotonic_now();

    scheduler->published = true;
    if (!scheduler->is_first_poll || !scheduler->view.ready)
        publish(scheduler, now);
    start_background_jobs(scheduler);
    return 0;
}

static void start_poll(struct scheduler *scheduler, usec_t due)
{
    const struct plan *plan = scheduler->plan;
    struct target *node = &scheduler->inventory.node;
    usec_t now = monotonic_now(), wall_clock = clock_read(CLOCK_REALTIME);

    usec_t next_poll_time = cadence_next_poll(&scheduler->cadence, wall_clock);
    /* Having woken a little late must not move publication; having slept through it must. */
    scheduler->polled_at = now - due < SLIGHTLY_LATE ? due : now;
    scheduler->published = false;
    cadence_begin_poll(&scheduler->cadence, now);

    inventory_scan(&scheduler->inventory);
    scheduler->tick = (struct poll_tick){next_poll_time - plan->interval, scheduler->inventory.changes};
    for (struct target *target = scheduler->inventory.devices; target; target = target->next)
        job_submit_if_due(target->jobs[0], NULL, scheduler->workers, &scheduler->tick);
    FOREACH_N (job, node->jobs, node->job_count)
        job_submit_if_due(*job, NULL, scheduler->workers, &scheduler->tick);

    if (!plan->only_once) {
        usec_t delay = scheduler->is_first_poll ? LONGEST_FIRST_DELAY : scheduler->cadence.delay;

        timer_arm(scheduler->publish_timer, scheduler->polled_at + delay);
        timer_arm(scheduler->poll_timer, now + (next_poll_time - wall_clock));
    }
    workers_start(scheduler->workers);
}

static int on_poll(UNUSED sd_event_source *timer, uint64_t due, void *data)
{
    struct scheduler *scheduler = data;

    /* For devices whose poll ended after the last publication. */
    start_background_jobs(scheduler);
    scheduler->is_first_poll = false;
    start_poll(scheduler, due);
    return 0;
}

void scheduler_note_scrape(struct scheduler *scheduler, usec_t now)
{
    if (scheduler->is_first_poll)
        return;
    cadence_note_scrape(&scheduler->cadence, now - scheduler->polled_at, scheduler->published);
}

void scheduler_read_again(struct scheduler *scheduler, const char *device, const struct family *family)
{
    const struct target *target = device ? scheduler->inventory.devices : &scheduler->inventory.node;

    while (device && target && !equal(target->name, device))
        target = target->next;
    if (target)
        FOREACH_N (job, target->jobs, target->job_count)
            job_read_again(*job, family);
}

int scheduler_new(sd_event *event, const struct plan *plan, publisher *publish_view, void *data, struct scheduler **ret)
{
    struct scheduler *scheduler = calloc(1, sizeof(*scheduler));

    if (!scheduler)
        return -ENOMEM;
    *scheduler = (struct scheduler){
        .plan = plan,
        .publish = publish_view,
        .publish_data = data,
        .workers = workers_new(event),
        .is_first_poll = true,
        .view = {.host = plan->host, .enabled = plan->enabled},
    };
    cadence_init(&scheduler->cadence, plan->interval, monotonic_now());

    int r = scheduler->workers ? inventory_init(&scheduler->inventory, plan) : -ENOMEM;
    if (r >= 0)
        r = timer_new(event, &scheduler->poll_timer, on_poll, scheduler);
    if (r >= 0)
        r = timer_new(event, &scheduler->start_timer, on_still_starting, scheduler);
    if (r >= 0)
        r = timer_new(event, &scheduler->publish_timer, on_publish, scheduler);
    if (r >= 0)
        r = sd_event_add_io(event, &scheduler->progress, workers_progress_fd(scheduler->workers), EPOLLIN, on_progress,
                            scheduler);
    if (r < 0) {
        scheduler_free(scheduler);
        return r;
    }
    workers_want_progress(scheduler->workers, true);
    start_poll(scheduler, monotonic_now());
    timer_arm(scheduler->start_timer, monotonic_now() + STALL_CHECK_INTERVAL);
    *ret = scheduler;
    return 0;
}

bool scheduler_free(struct scheduler *scheduler)
{
    if (!scheduler)
        return true;
    sd_event_source_unref(scheduler->poll_timer);
    sd_event_source_unref(scheduler->start_timer);
    sd_event_source_unref(scheduler->publish_timer);
    sd_event_source_unref(scheduler->progress);
    if (!workers_free(scheduler->workers))
        return false;
    inventory_done(&scheduler->inventory);
    buffer_done(&scheduler->reports);
    free(scheduler);
    /* Those threads are no workers, but keep the process alive all the same. */
    return !reporter_queries_are_waiting();
}
