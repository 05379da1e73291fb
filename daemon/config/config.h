/* What --config.file says, or the defaults. docs/configuration.md describes each key. */
#pragma once

#include "collectors/collector.h"
#include "daemon/config/yaml.h"
#include "daemon/health/catalog.h"

#define MAX_RULES 1024 /* in each list */
#define MAX_FLAPS 32

/* Which devices or ports a rule is about. */
struct selector {
    const char *device; /* a shell pattern for the name or the PCI address; NULL for any */
    int port;           /* NO_PORT for any */
};

enum port_use { USE_AS_SEEN, USE_ACTIVE, USE_UNUSED };

/* Whatever is 0, or unknown, is not expected to be anything. */
struct expectation {
    struct selector selector;
    enum link_layer link_layer; /* narrows the selector */
    enum port_use use;
    double rate; /* bytes per second */
    enum link_speed speed;
    uint64_t lanes;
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
    uint32_t checks;    /* a bit for each check_id */
    const char *reason; /* may be NULL */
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

    struct flap_limits {
        usec_t window, burst;
        uint64_t warning, critical;
    } flaps;
    struct error_limits {
        usec_t window;
        uint64_t minimum;
        double warning, critical;
    } errors;
    struct pause_limits {
        usec_t window;
        double warning;
    } pauses;
    usec_t pcie_error_window;
    double temperature_margin;
    struct loopback_limits {
        double warning;
        uint64_t runs;
    } loopback;

    usec_t intervals[MOST_COLLECTORS]; /* as in struct plan */

    struct document document; /* owns all that the above points to, and has the error of a failed load */
};

extern const struct config default_config;

/* A NULL path gives the defaults. Call config_done() even after a failure. */
int config_load(struct config *config, const char *path);
int config_parse(struct config *config, const char *name, const void *data, size_t size);
void config_done(struct config *config);

/* Whether a shell pattern matches, in any case. A NULL text matches nothing. */
bool pattern_matches(const char *pattern, const char *text);
bool pattern_is_literal(const char *pattern);

/* `name` and `address` may be NULL. A PCI address also matches without its domain, as lspci prints it. */
bool pattern_matches_device(const char *pattern, const char *name, const char *address);
bool selector_matches(const struct selector *selector, const char *name, const char *address, int port);
