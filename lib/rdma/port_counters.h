/* The standard port counters of the InfiniBand specification. */
#pragma once

#include "lib/util/base.h"

enum port_counter {
    /* The totals of traffic. */
    RECEIVE_DATA,
    TRANSMIT_DATA,
    RECEIVE_PACKETS,
    TRANSMIT_PACKETS,
    /* Their parts. */
    RECEIVE_UNICAST,
    TRANSMIT_UNICAST,
    RECEIVE_MULTICAST,
    TRANSMIT_MULTICAST,
    /* Errors and congestion. */
    SYMBOL_ERRORS,
    LINK_RECOVERIES,
    LINK_DOWNED,
    RECEIVE_ERRORS,
    REMOTE_PHYSICAL_ERRORS,
    SWITCH_RELAY_ERRORS,
    TRANSMIT_DISCARDS,
    TRANSMIT_CONSTRAINT_ERRORS,
    RECEIVE_CONSTRAINT_ERRORS,
    LINK_INTEGRITY_ERRORS,
    BUFFER_OVERRUNS,
    VL15_DROPPED,
    TRANSMIT_WAIT,
    RECEIVE_DISCARDS,
    PORT_COUNTERS,

    TRAFFIC_TOTALS = RECEIVE_UNICAST,
    FIRST_ERROR_COUNTER = SYMBOL_ERRORS,
};

struct port_counter_file {
    const char *name;     /* in counters/ */
    unsigned bits;        /* there, at its narrowest */
    bool optional;        /* not every kernel or adapter has it */
    const char *ext_name; /* its 64-bit form in old OFED's counters_ext/ */
};

extern const struct port_counter_file port_counter_files[PORT_COUNTERS];

struct port;

/*
 * Reads one from sysfs, which costs a firmware command. `ret_bits` is its width on this port. -EOPNOTSUPP if the driver
 * does not count it.
 */
int port_read_counter(struct port *port, enum port_counter counter, uint64_t *ret, unsigned *ret_bits);

/* Bytes per unit of RECEIVE_DATA and TRANSMIT_DATA. */
unsigned port_data_unit(const struct port *port);

/* Whether the driver keeps a traffic total among its own counters, and the total, in bytes or packets. */
bool driver_counts_traffic(struct port *port, enum port_counter counter);
int port_read_driver_traffic(struct port *port, enum port_counter counter, uint64_t *ret);
