/* What a collector is. It turns readings into samples, and knows nothing of threads, HTTP or text. */
#pragma once

#include <errno.h>
#include <stdatomic.h>

#include "collectors/schedule.h"
#include "lib/metrics/metric.h"
#include "lib/rdma/device.h"
#include "lib/util/flag.h"

/* One reading by a collector: of the node, a device, a port, or an item of one of those. */
struct collection {
    const struct host *host;
    struct device *device; /* NULL for a node collector */
    void *state;           /* state_size bytes, zeroed at first and kept from run to run */
    void *port_state;      /* likewise, for the port that collect_port() is given */
    size_t item;           /* below what count_items() said */
    /* The port as the device's poll saw it last, which spares a background collector the query. May be NULL. */
    const struct port_memory *polled;
    usec_t now;          /* monotonic */
    usec_t last_read_at; /* of the same port and item, by this part; 0 if never */
    unsigned failures;   /* tries that failed in a row before this one, since the last change */
    bool asked;          /* a check wants this read afresh */
    bool only_run;       /* of a command that polls once, and so cannot leave anything for later */

    /* For the functions below. */
    struct builder *builder;
    struct port *port;
    enum retry retry;
    _Atomic usec_t *allowed_wait;
    unsigned readings, errors;
    char problem[200];
};

/*
 * What a collector reads at the same moments. The scheduler paces each port and item apart, and keeps its last samples
 * published, with the time at which they were read, until it is due again.
 */
struct collector_part {
    const struct family *families; /* what it reads; may be none, if it only fills the state for later parts */
    size_t family_count;

    struct period every; /* none: it is read until that succeeds, and then only after a change */
    unsigned when;       /* of enum part_moment */
    /* A number that costs nothing to get. It is a change when it differs. `port` is NULL unless it is about one. */
    uint64_t (*sign)(struct collection *c, struct port *port);

    usec_t delay;             /* before the first reading */
    struct period jitter;     /* the most that is waited, at random, after a change */
    unsigned longest_backoff; /* in polls. If set, a reading that loses anything is tried after 1, 2, 4… of them */
    usec_t quiet;             /* for RETRY_AFTER_QUIET */

    /* If set, the function below is called for each item, such as a sensor. */
    size_t (*count_items)(struct collection *c, struct port *port);
    /* Either may be NULL. collect() goes first. */
    void (*collect)(struct collection *c);
    void (*collect_port)(struct collection *c, struct port *port);
    /* Emits what stands in for the samples during `delay` or `jitter`. */
    void (*while_waiting)(struct collection *c, struct port *port);
};

enum collector_scope {
    SCOPE_NODE,   /* has a worker to itself */
    SCOPE_DEVICE, /* runs in the device's poll, and shares that poll's readings */
    /* For slow work. It follows the device's poll unless that failed, on a worker and a struct device of its own. */
    SCOPE_DEVICE_BACKGROUND,
};

struct collector {
    const char *name, *help;
    enum collector_scope scope;
    bool off_by_default;
    bool on_virtual_functions; /* others run there only with --device.virtual-functions=full */
    bool never_stale;          /* it asks no hardware, so its samples outlive a hung device */
    usec_t interval;           /* between the polls that it takes part in, which are those that its parts count */
    usec_t patience;           /* how long a run may take before its old samples go; 0: the usual */
    const struct flag *flags;

    const struct family *families;
    size_t family_count;

    size_t state_size, port_state_size;
    /* It has parts, which run in order and share the state; or these functions, as one part that is always due. */
    const struct collector_part *parts;
    size_t part_count;
    void (*collect)(struct collection *c);
    void (*collect_port)(struct collection *c, struct port *port);
    /* Frees what the state points to, without blocking. */
    void (*release)(void *state);
};

#define PARTS(table) .parts = (table), .part_count = LENGTH(table)
/* A part's families: these rows of `families`, and those between. */
#define ROWS(first, last) .families = &families[first], .family_count = (last) - (first) + 1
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
 * Counts the result of reading `what` and returns whether it is good. Lost readings are counted and the first is
 * logged; a run that lost all of them has failed.
 */
bool got(struct collection *c, int result, const char *what);
/* The same for what a device need not have: missing or unsupported is then no error. */
bool got_optional(struct collection *c, int result, const char *what);

/* Says when to read again, in place of what the part declares. */
static inline void retry(struct collection *c, enum retry when)
{
    c->retry = when;
}

/*
 * Call before waiting up to `longest` for something other than the adapter, so that the adapter does not pass for stuck
 * meanwhile. Call end_wait() with the same time, and the time that it took.
 */
void begin_wait(struct collection *c, usec_t longest);
void end_wait(struct collection *c, usec_t longest, usec_t taken);
