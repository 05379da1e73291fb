#include "daemon/poll/job.h"

#include "lib/rdma/device_totals.h"
#include "lib/util/log.h"
#include "lib/util/shortage.h"

/* Healthy firmware under load can take this long, however short the interval is. */
#define LEAST_PATIENCE (2 * SECOND)
/* So that an error on every other poll is one message, not a stream. */
#define CLEAN_POLLS_TO_RECOVER 3

static void run(struct work *work)
{
    struct job *job = (struct job *)(void *)work;
    CLEANUP(builder_done) struct builder builder = {0};
    struct poll_context poll = job->poll;

    poll.builder = &builder;
    shortage_forget();
    if (job->device) {
        device_begin_poll(job->device);
        device_attach_totals(job->device);
    }
    FOREACH_N (task, job->tasks, job->task_count)
        if (task->order.parts)
            instance_run(&task->instance, &poll, &task->order, monotonic_now());
    if (job->device) {
        if (shortage_noted())
            device_forget(job->device);
        device_end_poll(job->device);
        job->link_changes = device_link_changes(job->device);
    }
}

static int add_task(struct job *job, size_t collector)
{
    struct task *task = &job->tasks[job->task_count++];

    task->collector = collector;
    task->published = calloc(collector_part_count(collectors[collector]), sizeof(*task->published));
    return task->published ? instance_init(&task->instance, collectors[collector]) : -ENOMEM;
}

struct job *job_new(const struct plan *plan, const char *device, collector_set members)
{
    struct job *job = calloc(1, sizeof(*job) + (size_t)__builtin_popcountll(members) * sizeof(*job->tasks));
    int r = 0;

    if (!job)
        return NULL;
    job->work.run = run;
    job->plan = plan;
    for (size_t i = 0; r == 0 && i < collector_count; i++)
        if (members & COLLECTOR_BIT(i))
            r = add_task(job, i);
    if (r < 0 || (device && !(job->device = device_new(plan->host, device)))) {
        job_free(job);
        return NULL;
    }
    job->poll =
        (struct poll_context){plan->host, job->device, .allowed_wait = &job->allowed_wait, .is_only = plan->only_once};
    return job;
}

void job_free(struct job *job)
{
    if (!job)
        return;
    FOREACH_N (task, job->tasks, job->task_count) {
        FOREACH_N (published, task->published, task->instance.part_count)
            free(published->block);
        free(task->published);
        instance_done(&task->instance);
    }
    buffer_done(&job->polled);
    device_free(job->device);
    free(job);
}

/* The parts that follow links, by one of `moments`, and have yet to see the latest change. */
static part_set parts_behind_links(const struct task *task, const struct job *device_poll, unsigned moments)
{
    const struct collector *collector = collectors[task->collector];
    part_set parts = 0;

    for (size_t i = 0; i < collector->part_count; i++)
        if (collector->parts[i].when & moments && task->instance.parts[i].link_changes < device_poll->link_changes)
            parts |= PART_BIT(i);
    return parts;
}

static part_set parts_that_follow_devices(const struct collector *collector)
{
    part_set parts = 0;

    for (size_t i = 0; i < collector->part_count; i++)
        if (collector->parts[i].when & ON_DEVICE_CHANGE)
            parts |= PART_BIT(i);
    return parts;
}

/* Outside its own polls, a collector runs only the parts that a change or a check calls for. */
static void give_order(struct job *job, const struct job *device_poll, struct task *task, const struct poll_tick *tick)
{
    const struct collector *collector = collectors[task->collector];
    const struct plan *plan = job->plan;
    usec_t configured = plan->collector_intervals[task->collector], before = task->order.interval;
    struct task_order order = {
        .parts = task->asked | parts_behind_links(task, device_poll, FOLLOWS_LINK),
        .asked = task->asked,
        .interval_is_configured = configured != 0,
        .interval = MAX(configured ? configured : collector->interval, plan->interval),
        .patience = MAX(MAX(collector->patience, plan->interval), LEAST_PATIENCE),
    };

    if (!job->device && job->poll.device_changes != tick->device_changes)
        order.parts |= parts_that_follow_devices(collector);
    /* Slow collectors keep to the wall clock too. After a reload, the old samples would expire by the old interval. */
    if (order.interval != before || task->last_poll / before != tick->poll_time / before) {
        order.parts = ALL_PARTS;
        task->last_poll = tick->poll_time;
        job->poll.is_busy |= order.interval > plan->interval;
    }
    task->order = order;
    task->asked = 0;
}

static void copy_polled_ports(struct job *job, const struct device *polled)
{
    job->polled.size = 0;
    FOREACH_N (port, polled->ports, polled->port_count)
        if ((*port)->memory.status_round != 0)
            buffer_add(&job->polled, &(struct polled_port){(*port)->number, (*port)->memory},
                       sizeof(struct polled_port));
    job->poll.polled = &job->polled;
}

bool job_submit_if_due(struct job *job, const struct job *leader, struct workers *workers, const struct poll_tick *tick)
{
    usec_t patience = 0;

    if (job->work.busy)
        return false;
    job->poll.is_busy = false;
    FOREACH_N (task, job->tasks, job->task_count) {
        give_order(job, leader ? leader : job, task, tick);
        if (task->order.parts)
            patience = MAX(patience, task->order.patience);
    }
    job->poll.device_changes = tick->device_changes;
    if (patience == 0)
        return false;
    if (leader)
        copy_polled_ports(job, leader->device);
    job->patience = patience;
    job->last_wait = job->allowed_wait;
    job->allowed_wait = 0;
    job->runs++;
    workers_submit(workers, &job->work);
    return true;
}

void job_read_again(struct job *job, const struct family *family)
{
    FOREACH_N (task, job->tasks, job->task_count)
        for (size_t i = 0; i < task->instance.part_count; i++) {
            struct collector_part part = collector_part(collectors[task->collector], i);

            if (family_is_among(family, part.families, part.family_count))
                task->asked |= PART_BIT(i);
        }
}

bool job_found_device_answering(const struct job *job)
{
    return !job->work.busy && !device_is_failing(job->device);
}

bool job_is_stalled(const struct job *job, usec_t now)
{
    usec_t started_at = job->work.started_at;

    return job->work.busy && started_at != 0 && now > started_at + job->patience + job->allowed_wait;
}

static const char *subject(const struct job *job)
{
    return job->device ? job->device->name : "node";
}

/* What strikes one part of a collector mostly strikes all. */
static bool is_logged_for_another(const struct task *task, const struct published *part)
{
    FOREACH_N (other, task->published, task->instance.part_count)
        if (other != part && other->logged_problem && equal(other->block->problem, part->block->problem))
            return true;
    return false;
}

static void log_changes(const struct job *job, const struct task *task, struct published *part)
{
    const char *collector = collectors[task->collector]->name, *problem = part->block->problem;
    bool failed = part->block->outcome.failed;

    part->clean_polls = *problem ? 0 : part->clean_polls + 1;
    if (*problem && (!part->logged_problem || (failed && !part->logged_failure)) &&
        !is_logged_for_another(task, part)) {
        log_warning("%s: collector %s %s %s", subject(job), collector, failed ? "failed on" : "lost", problem);
        part->logged_problem = true;
        part->logged_failure = failed;
    } else if (part->logged_problem && part->clean_polls >= CLEAN_POLLS_TO_RECOVER) {
        log_info("%s: collector %s recovered", subject(job), collector);
        part->logged_problem = part->logged_failure = false;
    }
}

static void log_stall(struct job *job, bool stalled)
{
    const char *what = job->task_count == 1 ? collectors[job->tasks[0].collector]->name : "the poll";

    if (stalled && !job->logged_stall)
        log_warning("%s: %s is stuck after %g s; withdrawing its stale series", subject(job), what,
                    to_seconds(job->patience));
    else if (!stalled && job->logged_stall)
        log_info("%s: %s recovered from being stuck", subject(job), what);
    job->logged_stall = stalled;
}

/* False if the part has nothing to say. */
static bool report_part(const struct job *job, struct task *task, size_t index, usec_t now, struct report *report)
{
    struct part_instance *part = &task->instance.parts[index];
    struct published *published = &task->published[index];
    struct block *newer = slot_take(&part->slot);
    usec_t expires_at = part->expires_at;

    if (newer) {
        free(published->block);
        published->block = newer;
    }

    const struct block *block = published->block;
    if (block && (newer || expires_at != published->expires_at))
        log_changes(job, task, published);
    published->expires_at = expires_at;

    bool silent = !block || (job->device && block->count == 0 && block->outcome.errors == 0);
    if (silent && (expires_at != 0 || !report->stalled))
        return false;
    if (block) {
        report->outcome = block->outcome;
        report->outcome.duration = task->instance.duration;
        report->outcome.succeeded_at = part->succeeded_at;
        report->outcome.expires_at = expires_at;
    }
    bool is_current =
        now <= expires_at + job->last_wait + job->allowed_wait || collectors[task->collector]->never_stale;
    if (block && is_current && !block->outcome.is_unsound)
        report->block = block;
    else
        report->outcome.failed = true;
    return true;
}

void job_report(struct job *job, const struct job *leader, usec_t now, struct buffer *reports)
{
    bool stalled = job_is_stalled(job, now);

    log_stall(job, stalled);
    FOREACH_N (task, job->tasks, job->task_count) {
        part_set of_old_links = parts_behind_links(task, leader ? leader : job, WHILE_LINK_UP);

        for (size_t i = 0; i < task->instance.part_count; i++) {
            struct collector_part part = collector_part(collectors[task->collector], i);
            struct report report = {task->collector, job->device ? job->device->name : NULL, .stalled = stalled,
                                    .families = part.families, .family_count = part.family_count};

            if (!report_part(job, task, i, now, &report))
                continue;
            if (of_old_links & PART_BIT(i))
                report.block = NULL;
            buffer_add(reports, &report, sizeof(report));
        }
    }
}
