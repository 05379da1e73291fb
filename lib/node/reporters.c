#include "lib/node/reporters.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>

#include "lib/sysfs/pci.h"

#define STACK_SIZE ((size_t)256 * 1024)

/* It belongs to both threads, and the last to let go frees it. */
struct reporter_query {
    atomic_int owners;
    pthread_mutex_t lock;
    pthread_cond_t ended;
    bool has_ended;
    char address[PCI_ADDRESS_SIZE];
    struct reporter_answers answers;
};

static atomic_uint waiting;

bool reporter_queries_are_waiting(void)
{
    return waiting > 0;
}

static void let_go(struct reporter_query *query)
{
    if (--query->owners > 0)
        return;
    pthread_cond_destroy(&query->ended);
    pthread_mutex_destroy(&query->lock);
    free(query);
}

static void *run(void *data)
{
    struct reporter_query *query = data;

    for (enum firmware_reporter i = 0; i < FIRMWARE_REPORTERS; i++)
        query->answers.results[i] = devlink_read_reporter(query->address, i, &query->answers.readings[i]);
    waiting--;
    pthread_mutex_lock(&query->lock);
    query->has_ended = true;
    pthread_cond_signal(&query->ended);
    pthread_mutex_unlock(&query->lock);
    let_go(query);
    return NULL;
}

static void init_condition(pthread_cond_t *condition)
{
    pthread_condattr_t attributes;

    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

static int start_thread(struct reporter_query *query)
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    int error = pthread_create(&thread, &attributes, run, query);
    pthread_attr_destroy(&attributes);
    return -error;
}

int reporter_query_start(struct reporter_query **query, const char *address)
{
    if (*query && reporter_query_finish(query, 0, &(struct reporter_answers){0}) < 0)
        return -EBUSY;

    struct reporter_query *started = calloc(1, sizeof(*started));
    if (!started)
        return -ENOMEM;
    started->owners = 2;
    pthread_mutex_init(&started->lock, NULL);
    init_condition(&started->ended);
    text_copy(started->address, sizeof(started->address), address);

    waiting++;
    int r = start_thread(started);
    if (r < 0) {
        waiting--;
        started->owners = 1;
        let_go(started);
        return r;
    }
    *query = started;
    return 0;
}

int reporter_query_finish(struct reporter_query **query, usec_t deadline, struct reporter_answers *ret)
{
    const struct timespec until = {(time_t)(deadline / SECOND), (long)(deadline % SECOND * 1000)};
    struct reporter_query *own = *query;

    pthread_mutex_lock(&own->lock);
    while (!own->has_ended && pthread_cond_timedwait(&own->ended, &own->lock, &until) == 0)
        ;
    bool has_ended = own->has_ended;
    pthread_mutex_unlock(&own->lock);
    if (!has_ended)
        return -EBUSY;
    *ret = own->answers;
    reporter_query_abandon(query);
    return 0;
}

void reporter_query_abandon(struct reporter_query **query)
{
    if (*query)
        let_go(TAKE(*query));
}
