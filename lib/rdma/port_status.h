/*
 * A port's state and rate. On mlx5 each sysfs attribute costs five firmware commands, so a steady poll makes one query,
 * and the rest is read again only on a sign that the link changed, or slowly.
 *
 * Other vendors' Ethernet ports take the kernel's global network lock for each query, and an adapter that hangs may
 * hold it. Those are asked only when their interface shows a change.
 */
#pragma once

#include "lib/net/interfaces.h"
#include "lib/rdma/link.h"
#include "lib/util/backoff.h"

struct port;

enum { PORT_DOWN = 1, PORT_INIT = 2, PORT_ARMED = 3, PORT_ACTIVE = 4 };
enum { PHYSICAL_LINK_UP = 5 };

enum link_layer { LAYER_UNKNOWN, LAYER_INFINIBAND, LAYER_ETHERNET };

/* Each number is a negative errno where it could not be read. */
struct port_status {
    int state, physical_state, lid, sm_lid;
    char netdev[IF_NAMESIZE]; /* of an Ethernet port, or empty */
};

struct port_rate {
    double bytes_per_second; /* of data, over all active members of a bond; 0 if unknown */
    unsigned lanes;          /* 0 if unknown */
    enum link_speed speed;   /* InfiniBand only */
    unsigned links;          /* that make up the rate: 1, or a bond's active members */
};

/* What is remembered between polls. */
struct port_memory {
    /* Rises on each sign that the link trained again or changed state. Compare it with an earlier value. */
    uint64_t changes;

    struct port_status status;
    uint64_t status_round, details_round, details_changes;
    struct backoff query;
    bool netlink_worked;
    struct interface_signs signs; /* at the last query */
    uint64_t signs_changes;

    struct port_rate rate;
    int rate_error;
    uint64_t rate_round, rate_changes;
    uint64_t link_downs, link_downs_round;
    enum link_speed true_speed;
    uint64_t true_speed_changes;

    char layer[32];
    int layer_error;
    uint64_t layer_round;

    bool is_representor;
    uint64_t representor_generation;
};

/* As the kernel names it; empty on failure. */
int port_read_link_layer(struct port *port, const char **ret);
enum link_layer link_layer_from_name(const char *name);
enum link_layer port_link_layer(struct port *port);

/*
 * In switchdev mode, mlx5 adds a port for each function of its internal switch. All repeat the first port's counters,
 * and each goes down whenever its virtual machine does.
 */
bool port_is_representor(struct port *port);

/* Asks the driver on the first call of a poll. */
const struct port_status *port_status(struct port *port);
bool port_is_up(const struct port_status *status);
bool lid_is_unicast(int lid);

/* Tells of a count that rises whenever the link drops, so that a flap between two polls is noticed. */
void port_note_link_downs(struct port *port, uint64_t count);

/* -ENOLINK while the link is down, when drivers make a rate up. */
int port_rate(struct port *port, struct port_rate *ret);

/* A kernel prints a speed that is newer than itself as SDR. The adapter's own word holds until the link changes. */
void port_note_true_speed(struct port *port, enum link_speed speed);

/* The number in "4: ACTIVE", or a negative errno. */
int parse_port_state(const char *text);
