/* PCIe links and their arithmetic. Rates are bytes per second in one direction, after the line encoding. */
#pragma once

#include "lib/sysfs/pci.h"
#include "lib/util/units.h"

struct device;

enum pcie_severity { PCIE_CORRECTABLE, PCIE_NONFATAL, PCIE_FATAL, PCIE_SEVERITIES };

/* Either is 0 where it is unknown. */
struct pcie_link {
    double lane_rate;
    unsigned lanes;
};

/* One link on the way to the root. */
struct pcie_hop {
    char lower[PCI_ADDRESS_SIZE], upper[PCI_ADDRESS_SIZE]; /* its ends; empty where one is out of sight */
    struct pcie_link now, best;                            /* the best that both ends can do */
};

struct pcie_links {
    struct pcie_link now, max; /* the adapter's own link, and what the adapter could do in any slot */
    /* The narrowest link on the way to the root: as it is, and if each trained to what both its ends can do. */
    struct pcie_link path_now, path_max;
    /* The narrowest of those that trained below their best, if any did. Of equals, the nearest to the adapter. */
    struct pcie_hop degraded;
};

/* 0 if unknown. */
static inline double pcie_rate(struct pcie_link link)
{
    return link.lane_rate * link.lanes;
}

/* The part of a rate that is left for data, after packet headers and flow control. */
double pcie_usable_rate(double rate);

/* The rate of one lane, from "16.0 GT/s PCIe" or the older "16 GT/s". 0 for "Unknown" and anything else. */
double pcie_parse_speed(const char *text);

/* "16 GT/s x8". */
struct phrase pcie_link_phrase(struct pcie_link link);

/*
 * Reads a dozen files and some configuration registers, but sends no firmware command. A virtual function has the links
 * of its physical one. -EOPNOTSUPP for a device that is not on PCIe, that does not know its link, or that is suspended
 * and would be woken by the question.
 */
int pcie_read_links(const struct device *device, struct pcie_links *ret);

/* The AER total of the adapter's function. It comes from the kernel's memory. */
int pcie_read_errors(const struct device *device, enum pcie_severity severity, uint64_t *ret);
/* The nonfatal errors that were not unsupported requests, which loading a driver can cause. */
int pcie_read_serious_errors(const struct device *device, uint64_t *ret);
/*
 * The total for the port above the adapter, the other end of its link. The kernel counts an adapter's fatal errors only
 * at the root port, whose total is taken if nothing else lies below it.
 */
int pcie_read_upstream_errors(const struct device *device, enum pcie_severity severity, uint64_t *ret);
