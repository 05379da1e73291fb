/* The ethtool statistics that matter to RoCE, and what each driver calls them. */
#pragma once

#include "lib/net/fec_histogram.h"

enum statistic {
    /* By priority, or for the whole link. Time is in microseconds. */
    PAUSE_FRAMES_IN,
    PAUSE_FRAMES_OUT,
    PAUSE_TIME_IN,
    PAUSE_TIME_OUT,
    /* By priority. */
    PRIORITY_BYTES_IN,
    PRIORITY_BYTES_OUT,
    PRIORITY_DISCARDS,
    PRIORITY_BUFFER_DISCARDS,
    PRIORITY_CONGESTION_DISCARDS,
    ECN_MARKS,
    /* By lane. */
    LANE_CORRECTED_BITS,
    /* For the whole link. */
    WIRE_BYTES_IN,
    WIRE_BYTES_OUT,
    DISCARDS_IN,
    DISCARDS_OUT,
    PAUSE_STORM_WARNINGS,
    PAUSE_STORM_ERRORS,
    LINK_DOWNS,
    CRC_ERRORS,
    PCS_SYMBOL_ERRORS,
    CORRECTED_BITS,
    CORRECTED_BLOCKS,
    UNCORRECTABLE_BLOCKS,
    PCIE_SIGNAL_ERRORS_IN,
    PCIE_SIGNAL_ERRORS_OUT,
    PCIE_OVERFLOWS,
    PCIE_READ_STALL_SECONDS,
    PCIE_WRITE_STALL_SECONDS,
    PCIE_READ_STALL_PERCENT,
    PCIE_WRITE_STALL_PERCENT,
    STATISTICS,
    /* These are about one interface's module, and are never combined over a bond. */
    MODULE_UNPLUGS = STATISTICS,
    MODULE_BUS_FAULTS,
    MODULE_OVERHEATINGS,
    MODULE_SHORTS,
    ALL_STATISTICS,
};

/* Slots 0 to 7 are priorities or lanes. */
enum { WHOLE_LINK = 8, SLOTS };

/* One interface's readings. Zeroed, none is known. */
struct statistics {
    struct statistic_reading {
        uint64_t value;
        uint8_t wrap_bits;
        bool known;
    } of[ALL_STATISTICS][SLOTS];
    struct fec_histogram histogram;
};

struct statistic_name {
    const char *pattern; /* "#" stands for the slot's digit */
    enum statistic statistic;
    uint8_t wrap_bits;
};

struct ethernet_driver {
    const char *name;
    const struct statistic_name *names;
    size_t name_count;
    bool has_fec_query;           /* it counts FEC blocks, but tells them only to ethtool's netlink */
    bool shows_refusals_as_zeros; /* as when a guest may not see the physical port */
    bool counts_bytes_by_queue;
};

/* By the name that ethtool gives. NULL if we do not know its statistics. */
const struct ethernet_driver *ethernet_driver_find(const char *name);

/* Takes a reading if its name is one that matters. Names with one meaning add up. */
void statistics_take(struct statistics *statistics, const struct ethernet_driver *driver, const char *name,
                     uint64_t value);

/* Call once all are taken. `is_in_guest` is for a virtual function whose physical one belongs to a hypervisor. */
void statistics_drop_untrue(struct statistics *statistics, const struct ethernet_driver *driver, bool is_in_guest);
