/*
 * What the checks need from a view, by name rather than as samples. An unknown number is NAN, with which every
 * comparison is false; unknown text is NULL. All text is printable UTF-8, but still needs escaping for HTML. Facts are
 * valid for as long as their view.
 */
#pragma once

#include <math.h>

#include "daemon/health/catalog.h"
#include "daemon/poll/view.h"
#include "lib/node/pcie.h"

static inline bool is_known(double number)
{
    return !isnan(number);
}

/* Unknown text is the same as nothing. */
static inline bool same_text(const char *a, const char *b)
{
    return a && b && equal(a, b);
}

/* A counter's total. Some collectors are slow, so a changed `stamp` is what tells a new reading. */
struct tally {
    double total;
    usec_t stamp; /* when its poll began, by the wall clock */
};

enum link_error {
    ERROR_SYMBOL,
    ERROR_FEC,
    ERROR_ETHERNET_SYMBOL,
    ERROR_ETHERNET_FEC,
    ERROR_RECEIVE,
    ERROR_CRC,
    ERROR_RECOVERY,
    ERROR_INTEGRITY,
    LINK_ERROR_KINDS,
};

enum { PAUSE_RECEIVED, PAUSE_SENT, PAUSE_DIRECTIONS };
/* Eight priorities, and then the whole link. */
enum { PAUSE_WHOLE_LINK = 8, PAUSE_CLASSES };

struct port_facts {
    int number;
    enum status status; /* the worst of its findings; without one, unknown if it is unread or in doubt */
    bool in_doubt;      /* it has a fault that it is too early to raise */
    const char *link_layer, *speed, *netdev;
    double state, physical_state, lanes, rate;

    /* What both ends of the cable support, and have enabled. */
    const char *enabled_speed;
    double best_rate, best_lanes, enabled_rate, enabled_lanes;
    const char *peer_guid, *peer_port, *peer_description;

    struct tally received_bytes, transmitted_bytes;
    struct tally link_downed, carrier_losses, physical_drops, errors[LINK_ERROR_KINDS];
    const char *saturated_counter; /* the first that counts physical errors */
    bool link_downed_saturated;

    const char *bond, *bond_member_down; /* the first such member */
    unsigned bond_members, bond_members_down;
    struct tally paused[PAUSE_DIRECTIONS][PAUSE_CLASSES];

    double probe_bandwidth, probe_ceiling, probe_time;
};

#define MAX_SENSORS 16

struct sensor_facts {
    const char *name;
    double celsius, critical;
};

struct device_facts {
    char *name;
    const void *instance; /* differs from the last view's if the driver has created the device anew */
    enum status status;   /* the worst of its own findings, not its ports'; unknown if it is unread */
    const char *driver, *firmware, *board_id, *hca_type, *node_guid, *pci_address;
    bool is_virtual;

    /* How its last poll went. At most one is set; none if it has no port, or nothing asks for their state. */
    bool answers, fails, hangs, is_stale;
    const char *problem; /* why it fails, if that is known */

    double pcie_lanes, pcie_max_lanes, pcie_path_rate, pcie_path_max_rate;
    struct tally pcie_errors[PCIE_SEVERITIES];
    double registerable_memory;
    struct sensor_facts sensors[MAX_SENSORS];
    size_t sensor_count;

    struct port_facts *ports;
    size_t port_count;
};

/* A PCI function that could have an RDMA device, and has none. */
struct bare_function {
    const char *pci_address, *driver;
};

struct facts {
    struct device_facts *devices; /* in natural order of name */
    size_t device_count;

    double memory, slurmd_memlock, ofed_modules_available;
    const char *driver_stack, *driver_version, *installed_ofed_version;
    const char *openibd_state, *slurmd_state;
    struct buffer bare_functions;
    usec_t bare_functions_stamp; /* 0 unless their collector has a reading */

    bool has_identities, has_states; /* their collectors are enabled */

    /* For facts.c. */
    struct buffer device_storage, port_storage;
};

/* Zeroed facts are empty. Gathering again reuses their memory. */
int facts_gather(struct facts *facts, const struct view *view);
void facts_done(struct facts *facts);

/* NULL if there is no such port. */
struct port_facts *facts_port(const struct device_facts *device, int number);

static inline bool port_has_link(const struct port_facts *port)
{
    return port->state >= PORT_INIT || (!is_known(port->state) && port->physical_state == PHYSICAL_LINK_UP);
}

static inline bool port_is_active(const struct port_facts *port)
{
    return port->state >= PORT_ACTIVE;
}

enum link_layer port_layer(const struct port_facts *port);

/* "Active", "Init", "Polling", "Disabled" and so on: the one of its two states that says more. */
const char *port_state_name(const struct port_facts *port);

/* The collectors that have the family of this name, and those that have any that a fact comes from. */
collector_set collectors_with(const char *name);
collector_set collectors_of_facts(void);
