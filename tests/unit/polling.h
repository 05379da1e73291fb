/* Runs one collector as the scheduler would, on a simulated clock. */
#pragma once

#include "daemon/poll/instance.h"
#include "lib/rdma/device_totals.h"
#include "tests/unit/suite.h"

#define MOST_PARTS 32

struct polling {
    struct instance instance;
    struct poll_context poll;
    usec_t now, interval; /* the clock moves on by the interval before each poll */
    part_set asked;       /* for the next poll */
    struct block *parts[MOST_PARTS];
    struct block *block; /* the samples and errors of all parts */
};

/* `device` is NULL for a node collector. */
static inline void polling_init(struct polling *polling, const struct collector *collector, const struct host *host,
                                struct device *device)
{
    *polling = (struct polling){.poll = {host, device}, .now = HOUR, .interval = MAX(collector->interval, 5 * SECOND)};
    ck_assert_int_eq(instance_init(&polling->instance, collector), 0);
}

static inline void polling_done(struct polling *polling)
{
    instance_done(&polling->instance);
    FOREACH (part, polling->parts)
        free(TAKE(*part));
    free(TAKE(polling->block));
}

static inline void merge_parts(struct polling *polling, struct builder *builder)
{
    struct outcome outcome = {0};
    const char *problem = "";

    if (polling->poll.device)
        builder_set_device(builder, polling->poll.device->name);
    for (size_t i = 0; i < polling->instance.part_count; i++) {
        struct block *newer = slot_take(&polling->instance.parts[i].slot), **part = &polling->parts[i];

        if (newer) {
            free(*part);
            *part = newer;
        }
        if (!*part)
            continue;
        FOREACH_N (sample, (*part)->samples, (*part)->count)
            builder_copy(builder, *part, sample);
        outcome.errors += (*part)->outcome.errors;
        outcome.lost |= (*part)->outcome.lost;
        outcome.failed |= (*part)->outcome.failed;
        problem = *problem ? problem : (*part)->problem;
    }
    free(polling->block);
    polling->block = builder_seal(builder, problem);
    polling->block->outcome = outcome;
}

/* The block is valid until the next poll. */
static inline const struct block *poll_collector(struct polling *polling)
{
    CLEANUP(builder_done) struct builder builder = {0};
    struct poll_context poll = polling->poll;

    poll.builder = &builder;
    polling->now += polling->interval;
    if (poll.device) {
        device_begin_poll(poll.device);
        device_attach_totals(poll.device);
    }
    instance_run(&polling->instance, &poll, &(struct task_order){ALL_PARTS, polling->asked, polling->interval},
                 polling->now);
    if (poll.device)
        device_end_poll(poll.device);
    polling->asked = 0;
    merge_parts(polling, &builder);
    return polling->block;
}
