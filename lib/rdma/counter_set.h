/* What is kept of a set of driver counters from poll to poll. */
#pragma once

#include "lib/metrics/counter.h"
#include "lib/metrics/metric.h"
#include "lib/rdma/refusal.h"
#include "lib/sysfs/folder.h"

#define MAX_DRIVER_COUNTERS 4096

struct driver_counter {
    const char *name;            /* the kernel's */
    struct folder_entry *file;   /* in the listing that was last matched, or NULL */
    const struct family *family; /* NULL if there was no room for its name */
    char index[8];               /* its place in a numbered run, or empty */
    unsigned wrap_bits;
    bool is_gauge;

    struct counter counter;
    uint64_t reading;
    /* Of this poll. The error is -EOPNOTSUPP where there is nothing to show and nothing wrong. */
    uint64_t value;
    int error;
};

struct driver_counters {
    struct folder files, old_files;
    struct buffer list; /* of struct driver_counter */
    void *by_name;      /* a tree for tfind() */
    size_t next;        /* the place of the name that netlink will probably give next */
    const struct folder *matched;
    uint64_t matched_generation;
    bool has_new_names;
    uint64_t round;
    int error;
    struct backoff netlink;
    struct refusal refusal;
};

#define EACH_COUNTER(counter, set)                                                                                     \
    FOREACH_N (counter, BUFFER_ITEMS(&(set)->list, struct driver_counter),                                             \
               BUFFER_COUNT(&(set)->list, struct driver_counter))
