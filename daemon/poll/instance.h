/* A collector together with its memory of one device, or of the node. It runs those of its parts that are due. */
#pragma once

#include "collectors/collector.h"
#include "lib/metrics/store.h"

/* A set of a collector's parts, by their places. */
typedef uint32_t part_set;
#define ALL_PARTS UINT32_MAX
#define PART_BIT(index) (UINT32_C(1) << (index))

#define FOLLOWS_LINK (ON_LINK_CHANGE | WHILE_LINK_UP)

/* A port as the device's poll saw it. */
struct polled_port {
    int number;
    struct port_memory memory;
};

/* What the collectors of one job share in one poll. */
struct poll_context {
    const struct host *host;
    struct device *device;
    struct builder *builder;
    uint64_t device_changes;     /* for the node: rises whenever a device comes or goes */
    const struct buffer *polled; /* of struct polled_port; NULL except in the background */
    _Atomic usec_t *allowed_wait;
    bool is_only; /* of a command that polls once */
    bool is_busy; /* it has an occasional reading already */
};

/* What one collector is to do in a poll. */
struct task_order {
    part_set parts, asked;
    usec_t interval, patience;
    bool interval_is_configured;
};

struct part_instance {
    /* The event loop may use these at any time. They move on with each poll, even one that makes no new block. */
    struct slot slot;
    _Atomic usec_t succeeded_at, expires_at;
    _Atomic uint64_t link_changes; /* of all ports together, that the newest block knows of */

    /* The loop frees a block only when it has a newer one, so the worker may still read this. May be NULL. */
    const struct block *last;
    struct paced_subject *subjects;
    size_t subject_count;
    uint64_t polls, errors;
    bool owes_block; /* memory ran out for the last */
};

struct instance {
    const struct collector *collector;
    void *state;
    struct buffer port_states;
    struct part_instance *parts;
    size_t part_count;
    _Atomic usec_t duration;
};

/* A collector without parts counts as having one. */
size_t collector_part_count(const struct collector *collector);
struct collector_part collector_part(const struct collector *collector, size_t index);

/* Rises whenever the link of any port changes. */
uint64_t device_link_changes(const struct device *device);

int instance_init(struct instance *instance, const struct collector *collector);
/* `now` is monotonic. Each part that has news puts a block in its slot. */
void instance_run(struct instance *instance, struct poll_context *poll, const struct task_order *order, usec_t now);
void instance_done(struct instance *instance);
