/* All that is known at one moment: what exposition and the health checks are made from. */
#pragma once

#include "collectors/collector.h"

/* The standing of one collector on one device, or on the node. */
struct report {
    size_t collector; /* its place in the table */
    /* NULL for the node. In the next view it has the same address, unless the device was created anew. */
    const char *device;
    const struct block *block; /* NULL once withdrawn */
    struct outcome outcome;    /* of the last run that finished; `failed` also while withdrawn */
    bool stalled;              /* its worker is stuck in a read */
};

/* Valid until the next publication. A device's reports lie together; those with nothing to say are left out. */
struct view {
    const struct host *host;
    const struct report *reports;
    size_t count;
    collector_set enabled;
    bool ready;                  /* every first poll has finished or been given up on */
    const struct block *verdict; /* the health checks' samples; NULL until they have seen this view */
};

/* What the exporter says about itself, besides its collectors' families. */
enum { FAMILY_CHECK_STATUS, FAMILY_VERDICT, FAMILY_CONFIG_LOADED, VERDICT_FAMILIES };
extern const struct family exporter_families[];
extern const size_t exporter_family_count;

/* Appends the exposition of the selected collectors. */
int view_render(const struct view *view, collector_set selection, struct buffer *out);
