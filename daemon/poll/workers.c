#include "daemon/poll/workers.h"

#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include "lib/util/log.h"

#define STACK_SIZE ((size_t)512 * 1024)
#define MOST_IDLE 4
/* While work is waiting, we look this often for threads that are held up. */
#define REVIEW_INTERVAL (10 * MILLISECOND)
/* Work that is neither quick nor blocked gets at most this many threads. */
#define MOST_PROGRESSING 8
#define STOP_TIMEOUT (300 * MILLISECOND)

struct thread {
    struct work *work;
    bool found_blocked;
    LIST_ENTRY(thread) all;
};

struct workers {
    pthread_mutex_t lock; /* never held while work runs */
    pthread_cond_t wake, ended;
    STAILQ_HEAD(, work) queue;
    LIST_HEAD(, thread) threads;
    size_t queued, alive, idle, wakes;
    bool stopping, progress_wanted;
    int progress_fd;
    /* A timer of our own, since a worker may stop it: after a quick poll the loop then sleeps on. */
    int review_fd;
    sd_event_source *review;
};

static void set_review_timer(const struct workers *workers, bool on)
{
    const struct timespec period = {.tv_nsec = on ? REVIEW_INTERVAL * 1000 : 0};

    timerfd_settime(workers->review_fd, 0, &(struct itimerspec){period, period}, NULL);
}

static bool run_queue(struct workers *workers, struct thread *self)
{
    while (!workers->stopping && (self->work = STAILQ_FIRST(&workers->queue))) {
        struct work *work = self->work;

        STAILQ_REMOVE_HEAD(&workers->queue, queue);
        if (--workers->queued == 0)
            set_review_timer(workers, false);
        self->found_blocked = false;
        work->started_at = monotonic_now();
        pthread_mutex_unlock(&workers->lock);
        work->run(work);
        pthread_mutex_lock(&workers->lock);
        self->work = NULL;
        work->busy = false;
    }
    if (workers->progress_wanted)
        eventfd_write(workers->progress_fd, 1);
    return !workers->stopping && workers->idle < MOST_IDLE;
}

static void *thread_main(void *data)
{
    struct workers *workers = data;
    struct thread self = {0};

    pthread_mutex_lock(&workers->lock);
    LIST_INSERT_HEAD(&workers->threads, &self, all);
    while (run_queue(workers, &self)) {
        workers->idle++;
        while (workers->wakes == 0 && !workers->stopping)
            pthread_cond_wait(&workers->wake, &workers->lock);
        if (workers->wakes > 0)
            workers->wakes--;
    }
    LIST_REMOVE(&self, all);
    workers->alive--;
    pthread_cond_signal(&workers->ended);
    pthread_mutex_unlock(&workers->lock);
    return NULL;
}

static int spawn(struct workers *workers)
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    int error = pthread_create(&thread, &attributes, thread_main, workers);
    pthread_attr_destroy(&attributes);
    if (error)
        log_once(LOG_ERR, "cannot start a thread: %s", error_text(-error));
    return -error;
}

/* Sets up to `count` more threads on the queue, and releases the lock. */
static void add_threads_and_unlock(struct workers *workers, size_t count)
{
    count = MIN(count, workers->queued);
    size_t woken = MIN(count, workers->idle);

    workers->idle -= woken;
    workers->wakes += woken;
    for (size_t i = woken; i < count && spawn(workers) == 0; i++)
        workers->alive++;
    pthread_mutex_unlock(&workers->lock);
    /* After the unlock, or the thread would wake only to wait for it. */
    for (size_t i = 0; i < woken; i++)
        pthread_cond_signal(&workers->wake);
}

static int on_review(UNUSED sd_event_source *source, int fd, UNUSED uint32_t events, void *data)
{
    struct workers *workers = data;
    size_t newly_blocked = 0, progressing = 0;
    uint64_t ticks;

    if (read(fd, &ticks, sizeof(ticks)) < 0)
        return 0;
    pthread_mutex_lock(&workers->lock);
    usec_t now = monotonic_now();
    for (struct thread *thread = LIST_FIRST(&workers->threads); thread; thread = LIST_NEXT(thread, all)) {
        if (!thread->work || thread->found_blocked)
            continue;
        thread->found_blocked = now - thread->work->started_at >= REVIEW_INTERVAL / 2;
        newly_blocked += thread->found_blocked;
        progressing += !thread->found_blocked;
    }
    /* Two for each, so that a hundred functions of one hung card are passed in a few reviews. */
    add_threads_and_unlock(workers, MAX(2 * newly_blocked, (size_t)(progressing < MOST_PROGRESSING)));
    return 0;
}

static void release(struct workers *workers)
{
    close_descriptor(&workers->progress_fd);
    close_descriptor(&workers->review_fd);
    free(workers);
}

struct workers *workers_new(sd_event *event)
{
    struct workers *workers = calloc(1, sizeof(*workers));
    pthread_condattr_t monotonic;

    if (!workers)
        return NULL;
    workers->progress_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    workers->review_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    if (workers->progress_fd < 0 || workers->review_fd < 0 ||
        sd_event_add_io(event, &workers->review, workers->review_fd, EPOLLIN, on_review, workers) < 0) {
        release(workers);
        return NULL;
    }
    pthread_mutex_init(&workers->lock, NULL);
    pthread_cond_init(&workers->wake, NULL);
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&workers->ended, &monotonic);
    STAILQ_INIT(&workers->queue);
    return workers;
}

bool workers_free(struct workers *workers)
{
    usec_t end = monotonic_now() + STOP_TIMEOUT;
    const struct timespec deadline = {(time_t)(end / SECOND), (long)(end % SECOND * 1000)};

    if (!workers)
        return true;
    sd_event_source_unref(workers->review);
    pthread_mutex_lock(&workers->lock);
    workers->stopping = true;
    pthread_cond_broadcast(&workers->wake);
    while (workers->alive > 0 && pthread_cond_timedwait(&workers->ended, &workers->lock, &deadline) == 0)
        ;
    bool all_ended = workers->alive == 0;
    pthread_mutex_unlock(&workers->lock);

    if (all_ended)
        release(workers);
    return all_ended;
}

void workers_submit(struct workers *workers, struct work *work)
{
    work->started_at = 0;
    work->busy = true;
    pthread_mutex_lock(&workers->lock);
    STAILQ_INSERT_TAIL(&workers->queue, work, queue);
    workers->queued++;
    pthread_mutex_unlock(&workers->lock);
}

void workers_start(struct workers *workers)
{
    pthread_mutex_lock(&workers->lock);
    set_review_timer(workers, workers->queued > 0);
    add_threads_and_unlock(workers, 1);
}

int workers_progress_fd(const struct workers *workers)
{
    return workers->progress_fd;
}

void workers_want_progress(struct workers *workers, bool wanted)
{
    pthread_mutex_lock(&workers->lock);
    workers->progress_wanted = wanted;
    pthread_mutex_unlock(&workers->lock);
}
