/* The standard port counters of the InfiniBand specification. */
#pragma once

#include "lib/rdma/port_counter.h"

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
