/*
 * A view, sorted by device and port. What most checks and reports need has a member here; all else is looked up in the
 * subject's evidence. Text is printable UTF-8, but still needs escaping for HTML. Valid for as long as the view.
 */
#pragma once

#include "daemon/health/evidence.h"
#include "daemon/health/status.h"
#include "lib/rdma/port_interfaces.h"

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

extern const family_pointer *const link_error_families[LINK_ERROR_KINDS];

struct port_facts {
    int number;
    struct evidence evidence;
    enum status status; /* set with the verdict: the worst of its findings, or unknown if it is in doubt */

    enum link_layer layer;
    enum link_speed speed;
    const char *link_layer, *netdev;
    double state, physical_state, lanes, rate, best_rate;
    const char *peer_guid, *peer_port, *peer_description;

    enum interface_place interface_place;

    struct fact received_bytes, transmitted_bytes, errors[LINK_ERROR_KINDS];
    struct fact drops; /* of the link on InfiniBand, and of carrier on Ethernet */
    unsigned bond_members, bond_members_down;
};

struct device_facts {
    char *name;
    struct evidence evidence;
    const void *instance; /* differs from the last view's if the device was renamed or created anew */
    enum status status;   /* as for a port, and without its ports' */

    const char *driver, *firmware, *board_id, *hca_type, *node_guid, *pci_address;
    bool is_virtual;
    const struct vendor_traits *traits;
    enum role role;
    double pci_id;
    unsigned planes; /* cables that share the device in switchdev mode, or 0 */

    /* How its last poll went. At most one is set; none if it has no port, or nothing asks for their state. */
    bool answers, fails, hangs, is_stale;
    const char *problem; /* why it fails, if that is known */

    struct port_facts *ports;
    size_t port_count;
};

struct facts {
    struct evidence evidence;     /* about the node */
    struct device_facts *devices; /* in natural order of name */
    size_t device_count;
    bool has_identities, has_states; /* their collectors are enabled */
    bool is_complete;                /* the devices could be listed, and each has had its first poll */

    /* For facts.c. */
    struct buffer device_storage, port_storage, span_storage;
};

/* Zeroed facts are empty. Gathering again reuses their memory. */
int facts_gather(struct facts *facts, const struct view *view, instant boot_offset);
void facts_done(struct facts *facts);

/* The collectors that the members above come from. */
collector_set collectors_of_facts(void);

/* NULL if there is no such port, or no device. */
struct port_facts *facts_port(const struct device_facts *device, int number);

bool port_has_link(const struct port_facts *port);
bool port_is_active(const struct port_facts *port);

/* "Active", "Init", "Polling", "Disabled" and so on: the one of its two states that says more. */
const char *port_state_name(const struct port_facts *port);
