#include <semaphore.h>

#include "daemon/poll/background.h"
#include "tests/unit/suite.h"

static sem_t may_end;
static unsigned finished;

static void run(UNUSED void *data)
{
    sem_wait(&may_end);
}

static void finish(UNUSED void *data)
{
    finished++;
}

START_TEST(its_end_can_be_awaited_up_to_a_deadline)
{
    struct background background = {.run = run, .finish = finish};
    sd_event *event = NULL;

    sem_init(&may_end, 0, 0);
    ck_assert(sd_event_new(&event) >= 0 && background_attach(&background, event) >= 0);
    ck_assert(background_await(&background, NEVER));

    background_start(&background);
    usec_t deadline = monotonic_now() + 20 * MILLISECOND;
    ck_assert(!background_await(&background, deadline) && monotonic_now() >= deadline && finished == 0);

    sem_post(&may_end);
    ck_assert(background_await(&background, NEVER) && finished == 1);
    ck_assert(sd_event_run(event, 0) >= 0 && finished == 1);
    ck_assert(background_done(&background));
    sd_event_unref(event);
}

SUITE("background", its_end_can_be_awaited_up_to_a_deadline)
