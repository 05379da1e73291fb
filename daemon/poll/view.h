/* All that is known at one moment: what exposition and the health checks are made from. */
#pragma once

#include "collectors/collector.h"

/* The standing of one part of a collector on one device, or on the node. */
struct report {
    size_t collector; /* its place in the table */
    /* NULL for the node. In the next view it has the same address, unless the device was created anew. */
    const char *device;
    const struct block *block;     /* NULL once withdrawn: overdue, unsound, or about a link that has changed since */
    struct outcome outcome;        /* of the last run that finished; `failed` also while overdue */
    bool stalled;                  /* its worker is stuck in a read */
    const struct family *families; /* what it reads */
    size_t family_count;
};

/*
 * Valid until the next publication. A device's reports lie together, and among them a collector's. Those with nothing
 * to say are left out.
 */
struct view {
    const struct host *host;
    const struct report *reports;
    size_t count;
    collector_set enabled;
    bool ready;                  /* every first poll has finished or been given up on */
    const struct block *verdict; /* the health checks' samples; NULL until they have seen this view */
    int listing_error;           /* a negative errno while the devices cannot all be listed */
};

/* One collector on one device, over all its parts. */
struct collector_summary {
    const struct report *first, *end;
    struct outcome outcome;
    bool is_published; /* some part is */
};

/* Sums up the reports from `first` that are of the same collector and device. */
struct collector_summary view_sum_up(const struct view *view, const struct report *first);

/* What the exporter says about itself, besides its collectors' families. */
enum { FAMILY_CHECK_STATUS, FAMILY_VERDICT, FAMILY_CABLE, FAMILY_CONFIG_LOADED, VERDICT_FAMILIES };
extern const struct family exporter_families[];
extern const size_t exporter_family_count;

/* Appends the exposition of the selected collectors. */
int view_render(const struct view *view, collector_set selection, struct buffer *out);
