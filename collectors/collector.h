/* What a collector is. It turns readings into samples, and knows nothing of threads, HTTP or text. */
#pragma once

#include <errno.h>

#include "lib/metrics/metric.h"
#include "lib/rdma/device.h"
#include "lib/util/flag.h"

/* One run of one collector, over the node or over one device. */
struct collection {
    const struct host *host;
    struct device *device;   /* NULL for a node collector */
    void *state;             /* state_size bytes, zeroed at first and kept from run to run */
    void *port_state;        /* likewise, for the port that collect_port() is given */
    usec_t now;              /* monotonic */
    bool only_run;           /* of a command that polls once, and so cannot leave anything for later */
    uint64_t device_changes; /* for a node collector: rises whenever a device comes or goes */
    usec_t again_in;         /* set it to replace the interval before the next run */

    /* For the functions below. */
    struct builder *builder;
    struct port *port;
    unsigned readings, errors;
    char problem[200];
};

enum collector_scope {
    SCOPE_NODE,   /* has a worker to itself */
    SCOPE_DEVICE, /* takes its turn in the device's poll, and shares that poll's readings */
    /* Follows the device's poll unless that failed, on a worker and a struct device of its own: for slow
       work. */
    SCOPE_DEVICE_ASIDE,
};

struct collector {
    const char *name, *help;
    enum collector_scope scope;
    bool off_by_default;
    bool on_virtual_functions; /* others run there only with --device.virtual-functions=full */
    bool never_stale;          /* it asks no hardware, so its samples outlive a hung device */
    usec_t interval;           /* 0: every poll */
    usec_t patience;           /* how long a run may take before its old samples go; 0: the usual */
    const struct flag *flags;

    const struct family *families;
    size_t family_count;

    size_t state_size, port_state_size;
    /* Either may be NULL. collect() goes first. */
    void (*collect)(struct collection *c);
    void (*collect_port)(struct collection *c, struct port *port);
    /* Frees what the state points to, without blocking. */
    void (*release)(void *state);
};

#define FAMILIES(table) .families = (table), .family_count = LENGTH(table)

/* Gives a row of `families` a symbol, its own name, for the checks. A reader declares it with USES_FAMILIES(). */
#define SHARE_FAMILY(symbol, row) const struct family *const symbol = &families[row]
#define USES_FAMILIES(...) extern const family_pointer __VA_ARGS__
typedef const struct family *family_pointer;

/* Every collector, in the order in which a device's are run. */
extern const struct collector *const collectors[];
extern const size_t collector_count;

/* Its place in that table, or -ENOENT. */
int collector_index(const char *name);

/* A set of collectors, by their places. */
typedef uint64_t collector_set;
#define MOST_COLLECTORS (sizeof(collector_set) * CHAR_BIT)
#define COLLECTOR_BIT(index) (UINT64_C(1) << (index))

/* Whether virtual functions get all that a physical one does, rather than identity, state and traffic. */
extern bool full_virtual_functions;
bool collector_suits(const struct collector *collector, const struct device *device);

/* Adds a sample about the node, device or port in hand, as the family has it. `labels` is LABELS(…) or NULL. */
static inline void emit(struct collection *c, const struct family *family, struct value value,
                        const char *const *labels)
{
    builder_add(c->builder, family, value, labels);
}

/* The same with the number or enum that a label spells out, so that no reader has to parse it back. */
static inline void emit_keyed(struct collection *c, const struct family *family, int key, struct value value,
                              const char *const *labels)
{
    c->builder->key = key;
    emit(c, family, value, labels);
    c->builder->key = 0;
}

/* A label that is left out rather than empty. */
static inline const char *if_known(const char *text)
{
    return *text ? text : NULL;
}

/*
 * Tallies the result of reading `what` and returns whether it is good. Lost readings are counted and the first is
 * logged; a run that lost all of them has failed.
 */
bool got(struct collection *c, int result, const char *what);
/* The same for what a device need not have: missing or unsupported is then no error. */
bool got_optional(struct collection *c, int result, const char *what);

/* A collector together with its memory of one device, or of the node. */
struct instance {
    const struct collector *collector;
    void *state;
    struct buffer port_states;
    struct outcome outcome;
};

/* Runs it once, with `c` filled in by the caller as far as it knows. NULL without memory. */
struct block *instance_run(struct instance *instance, struct collection *c);
void instance_done(struct instance *instance);
