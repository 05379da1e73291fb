/* What a check is given, and how it answers. Waiting and silences are applied here, alike for all. */
#pragma once

#include "daemon/health/health.h"

/* The node, a device or a port. */
struct subject {
    struct health *health;
    const struct config *config;
    const struct facts *facts;
    struct streak *streaks;
    bool settled; /* its grace period is over */

    /* NULL for the node. */
    const char *name;
    const struct device_record *record;
    struct device_facts *device; /* also NULL while it is absent */

    int number; /* NO_PORT unless it is a port */
    const struct port_record *past;
    struct port_facts *port;
    struct expectation expected; /* all the rules about it, as one */
};

/* A check calls at most one of these three, and none if it does not apply. */
void pass(const struct subject *subject, enum check_id check);
/* The message follows the name of a device or port, so it starts with a verb. The node's stands alone. */
void fault(const struct subject *subject, enum check_id check, enum status severity, const char *format, ...)
    PRINTF_LIKE(4);
void cannot_make(const struct subject *subject, enum check_id check, const char *obstacle);

/* Keeps the verdict from being healthy. The message is as for fault(). CHECK_COUNT cannot be silenced. */
void doubt(const struct subject *subject, enum check_id check, const char *format, ...) PRINTF_LIKE(3);

/* For a check on events: a single poll sees none happen, and so cannot pass it. */
void pass_if_watching(const struct subject *subject, enum check_id check);

/* The checks, by what they are about. */
void check_node(const struct subject *s);
void check_absent_device(const struct subject *s);
void check_device(const struct subject *s);
void check_port(const struct subject *s);
void check_port_errors(const struct subject *s);

/* The newest firmware of each board id. */
struct board {
    const struct device_facts *newest;
    size_t count;
};

void list_boards(const struct facts *facts, struct buffer *boards);
void check_firmware(const struct subject *s, const struct buffer *boards);

/* The entry for an absent device's PCI function, if that is still on the bus. */
const struct bare_function *find_bare_function(const struct facts *facts, const struct device_record *record);

/* "run 'hca_exporter clear mlx5_0:1'". With no target it would forget the node's other faults too. */
struct clearing {
    char text[NAME_MAX + 48];
};

struct clearing clearing_of(const struct subject *s);
#define RUN_CLEAR(subject) (clearing_of(subject).text)

/* " Cabled to leaf-01 port 6.", or nothing. */
struct cabling {
    char text[200];
};

struct cabling cabling_of(const struct subject *s);
#define CABLING(port) (cabling_of(port).text)
