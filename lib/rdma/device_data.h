/* What one worker keeps of an RDMA device and its ports from poll to poll. device.h has the functions. */
#pragma once

#include "lib/metrics/totals.h"
#include "lib/rdma/counter_set.h"
#include "lib/rdma/device_index.h"
#include "lib/rdma/hardware.h"
#include "lib/rdma/pkey.h"
#include "lib/rdma/port_counter.h"
#include "lib/rdma/port_state.h"
#include "lib/sysfs/host.h"
#include "lib/sysfs/netdev.h"
#include "lib/sysfs/pci.h"

/* In switchdev mode a device has a port for each of its virtual functions. */
#define MAX_PORTS 2048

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

/* Whether firmware answers for the registers of an InfiniBand port. collectors/registers.c keeps it. */
struct register_access {
    enum { REGISTERS_UNTRIED, REGISTERS_OPEN, REGISTERS_CLOSED } access;
    bool has_answered;
    unsigned silences, silences_when_tried; /* while these differ, access is in doubt */
};

/* What is remembered between polls. */
struct port_memory {
    /* Rises on each sign that the link trained again or changed state. Compare it with an earlier value. */
    uint64_t changes;

    struct port_status status;
    uint64_t status_round, query_round, details_round, details_changes;
    struct backoff query;
    bool netlink_worked;
    struct interface_signs signs; /* at the last query */
    uint64_t signs_changes;

    struct port_rate rate;
    int rate_error;
    uint64_t rate_round, rate_changes;
    usec_t rate_read_at; /* monotonic */
    uint64_t link_downs, link_downs_round;
    enum link_speed true_speed;
    uint64_t true_speed_changes;
    struct register_access registers;
    int fresh_lid; /* for the Gets of one poll */
    uint64_t fresh_lid_round;
    uint64_t smp_answered_changes; /* `changes` when its own subnet management agent last answered */
    unsigned smp_misses;           /* since then */

    char layer[32];
    int layer_error;
    uint64_t layer_round;

    struct pkey_choice pkey;
    struct refusal counter_refusals[PORT_COUNTERS];
};

struct port {
    struct device *device;
    int number;
    struct folder home, counters, counters_ext;
    struct driver_counters driver_counters;
    struct port_memory memory;
};

/* The cables of a device in switchdev mode; none in any other. */
struct cables {
    struct cable {
        int port; /* the same for all members of a bond */
        unsigned long plane;
        char uplink[IF_NAMESIZE]; /* empty if unknown */
    } items[MAX_PHYSICAL_INTERFACES];
    size_t count;
    uint64_t generation; /* of the list of ports */
};

struct device {
    const struct host *host;
    const char *name;
    struct rounds rounds;
    struct folder home, port_list;

    /* Empty where the device has no parent, or none on PCI. */
    char driver[NAME_MAX + 1], pci_address[PCI_ADDRESS_SIZE];
    char physical_address[PCI_ADDRESS_SIZE]; /* of the function that a virtual one belongs to, if known */
    const struct vendor_traits *traits;      /* never NULL, nor is the board */
    const struct hardware_board *board;
    uint32_t pci_id;  /* vendor and device, or 0 */
    bool is_software; /* rxe or siw */
    bool is_virtual;  /* a virtual function or sub-function */
    uint64_t identified_generation;

    /* Kept by lib/privileged/role.c, which the device collector calls first in each poll. */
    enum role role;
    struct backoff role_search;
    bool is_role_final;

    struct port **ports; /* only ever appended to; see port_is_present() */
    size_t port_count;
    uint64_t ports_generation;
    int ports_error;
    struct cables cables;
    struct driver_counters driver_counters;

    struct totals totals; /* see device_totals.h */
    uint64_t totals_generation;

    struct nldev netlink;
    struct backoff lookup;
    bool has_index;
    struct device_listing listing;

    /* Kept by port_interfaces.c for one poll, so that its ports share one look. */
    struct buffer interfaces;
    size_t interface_names; /* in the folder, whether or not they could be read */
    uint64_t interfaces_round;
    int interfaces_error;
};
