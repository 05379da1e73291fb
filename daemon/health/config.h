/* What --config.file says, or the defaults. docs/configuration.md describes each key. */
#pragma once

#include "daemon/config/selector.h"
#include "daemon/config/values.h"
#include "daemon/health/check.h"

#define MAX_RULES 1024 /* in each list */

/* Whatever is 0, or unknown, is not expected to be anything. */
struct expectation {
    struct selector selector;
    /* These narrow the selector. */
    enum link_layer link_layer;
    enum role role;       /* ROLES for any */
    const char *board_id; /* a shell pattern; NULL for any */

    enum port_use use;
    double rate; /* bytes per second */
    enum link_speed speed;
    uint64_t lanes, mtu;
    uint64_t pkey;    /* with its top bit, a full membership */
    const char *peer; /* a pattern */
};

struct patterns {
    const char **items;
    size_t count;
};

struct baseline {
    const char *board_id;
    const char *minimum; /* may be NULL */
    struct patterns versions;
};

struct silence {
    struct selector selector;
    check_set checks;
    const char *reason; /* may be NULL */
    usec_t until;       /* wall clock; 0 if it has no end */
};

#define LIST_OF(type)                                                                                                  \
    struct {                                                                                                           \
        type *items;                                                                                                   \
        size_t count;                                                                                                  \
    }

struct config {
    usec_t hold, grace;

    uint64_t expected_devices, expected_active_ports;
    LIST_OF(struct expectation) ports;
    LIST_OF(struct baseline) baselines;
    struct patterns denied_drivers;
    LIST_OF(struct silence) silences;

    /* By the checks' places. */
    void *settings[MOST_CHECKS];
    enum status severities[MOST_CHECKS]; /* healthy: the check's own */
    check_set latched;

    usec_t intervals[MOST_COLLECTORS]; /* as in struct plan */

    struct document document; /* owns all that the above points to, and has the error of a failed load */
};

/* A NULL path gives the defaults. Call config_done() even after a failure. */
int config_load(struct config *config, const char *path);
int config_parse(struct config *config, const char *name, const void *data, size_t size);
void config_done(struct config *config);
