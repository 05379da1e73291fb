#include "daemon/poll/job.h"

#include "lib/util/log.h"

/* Healthy firmware under load can take this long, however short the interval is. */
#define LEAST_PATIENCE (2 * SECOND)
/* So that an error on every other poll is one message, not a stream. */
#define CLEAN_RUNS_TO_RECOVER 3

static void run_task(struct job *job, struct task *task, struct builder *builder)
{
    struct collection c = {.host = job->host,
                           .device = job->device,
                           .only_run = job->only_once,
                           .device_changes = job->device_changes,
                           .builder = builder};
    struct block *block = instance_run(&task->instance, &c);

    task->not_before = c.again_in ? c.now + c.again_in : 0;
    if (!block)
        return;
    block->outcome.expires_at = c.now + MAX(c.again_in, task->interval) + task->patience;
    slot_put(&task->slot, block);
}

static void run(struct work *work)
{
    struct job *job = (struct job *)(void *)work;
    CLEANUP(builder_done) struct builder builder = {0};

    if (job->device)
        device_begin_poll(job->device);
    FOREACH_N (task, job->tasks, job->task_count)
        if (task->due)
            run_task(job, task, &builder);
    if (job->device)
        device_end_poll(job->device);
}

struct job *job_new(const struct plan *plan, const char *device, collector_set members)
{
    struct job *job = calloc(1, sizeof(*job) + (size_t)__builtin_popcountll(members) * sizeof(*job->tasks));

    if (!job)
        return NULL;
    job->work.run = run;
    job->plan = plan;
    job->host = plan->host;
    job->only_once = plan->only_once;
    for (size_t i = 0; i < collector_count; i++)
        if (members & COLLECTOR_BIT(i))
            job->tasks[job->task_count++] = (struct task){.collector = i, .instance.collector = collectors[i]};
    if (device && !(job->device = device_new(plan->host, device))) {
        free(job);
        return NULL;
    }
    return job;
}

void job_free(struct job *job)
{
    if (!job)
        return;
    FOREACH_N (task, job->tasks, job->task_count) {
        instance_done(&task->instance);
        free(slot_take(&task->slot));
        free(task->block);
    }
    device_free(job->device);
    free(job);
}

static bool schedule_task(struct task *task, const struct plan *plan, usec_t poll_time, usec_t now)
{
    const struct collector *collector = collectors[task->collector];
    usec_t configured = plan->collector_intervals[task->collector];
    usec_t before = task->interval;

    task->interval = MAX(configured ? configured : collector->interval, plan->interval);
    task->patience = MAX(MAX(collector->patience, plan->interval), LEAST_PATIENCE);
    /* Slow collectors keep to the wall clock too. After a reload, the old samples would expire by the old interval. */
    task->due = task->not_before ? now >= task->not_before
                                 : task->interval != before || task->last_poll / before != poll_time / before;
    if (task->due)
        task->last_poll = poll_time;
    return task->due;
}

bool job_submit_if_due(struct job *job, struct workers *workers, usec_t poll_time, usec_t now)
{
    usec_t patience = 0;

    if (job->work.busy)
        return false;
    FOREACH_N (task, job->tasks, job->task_count)
        if (schedule_task(task, job->plan, poll_time, now))
            patience = MAX(patience, task->patience);
    if (patience == 0)
        return false;
    job->patience = patience;
    job->runs++;
    workers_submit(workers, &job->work);
    return true;
}

bool job_found_device_answering(const struct job *job)
{
    return !job->work.busy && !device_is_failing(job->device);
}

bool job_is_stalled(const struct job *job, usec_t now)
{
    usec_t started_at = job->work.started_at;

    return job->work.busy && started_at != 0 && now > started_at + job->patience;
}

static const char *subject(const struct job *job)
{
    return job->device ? job->device->name : "node";
}

static void log_changes(const struct job *job, struct task *task)
{
    const char *collector = collectors[task->collector]->name, *problem = task->block->problem;
    bool failed = task->block->outcome.failed;

    task->clean_runs = *problem ? 0 : task->clean_runs + 1;
    if (*problem && (!task->logged_problem || (failed && !task->logged_failure))) {
        log_warning("%s: collector %s %s %s", subject(job), collector, failed ? "failed on" : "lost", problem);
        task->logged_problem = true;
        task->logged_failure = failed;
    } else if (task->logged_problem && task->clean_runs >= CLEAN_RUNS_TO_RECOVER) {
        log_info("%s: collector %s recovered", subject(job), collector);
        task->logged_problem = task->logged_failure = false;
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

void job_report(struct job *job, usec_t now, struct buffer *reports)
{
    bool stalled = job_is_stalled(job, now);

    log_stall(job, stalled);
    FOREACH_N (task, job->tasks, job->task_count) {
        struct report report = {task->collector, job->device ? job->device->name : NULL, .stalled = stalled};
        struct block *newer = slot_take(&task->slot);

        if (newer) {
            free(task->block);
            task->block = newer;
            log_changes(job, task);
        }

        const struct block *block = task->block;
        bool silent = !block || (job->device && block->count == 0 && block->outcome.errors == 0);
        if (silent && (block || !stalled))
            continue;
        if (block)
            report.outcome = block->outcome;
        if (block && (now <= block->outcome.expires_at || collectors[task->collector]->never_stale))
            report.block = block;
        else
            report.outcome.failed = true;
        buffer_add(reports, &report, sizeof(report));
    }
}
