/* One counter for a port, from those of the interfaces under it, that does not jump when they come and go. */
#pragma once

#include "lib/metrics/totals.h"
#include "lib/net/interfaces.h"

enum combination {
    SUM,
    /* Rises as the busiest interface does: for time, and for what the functions of one adapter share. */
    LARGEST,
};

struct part {
    uint32_t interface; /* its index */
    bool known;
    uint64_t reading;
};

/* Zeroed, it starts at its first readings. */
struct combined {
    /* The whole, and then one for each interface, tagged with its index. */
    struct counter counters[1 + MAX_PHYSICAL_INTERFACES];
};

static inline uint64_t combined_total(const struct combined *combined)
{
    return combined->counters[0].total;
}

/*
 * Takes a part for each interface that is now under the port. What one counted before it joined is left out. Returns
 * whether any reading was known, and so whether the total is current.
 */
bool combined_update(struct combined *combined, const struct part *parts, size_t count, enum combination how,
                     unsigned wrap_bits);

/* The same for one that is kept among a device's totals. */
bool combined_update_kept(const struct totals *totals, total_key key, const struct part *parts, size_t count,
                          enum combination how, unsigned wrap_bits, uint64_t *ret);
