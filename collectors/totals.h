/* How a collector exports a hardware counter of a device or port. It keeps no state for it. */
#pragma once

#include "collectors/collector.h"

/* Of the series with that family and those labels, on the device or port in hand. */
static inline total_key key_of_series(const struct collection *c, const struct family *family,
                                      const char *const *labels)
{
    total_key key = total_key_of(family->subject == PER_PORT ? c->port->number : NO_PORT, family->name);

    for (size_t i = 0; family->labels[i]; i++)
        key = total_key_with(key, labels && labels[i] ? labels[i] : "");
    return key;
}

/* Takes a reading and returns the series' total, which carries on through wraps, clears, renames and restarts. */
static inline uint64_t total_of(struct collection *c, const struct family *family, uint64_t reading, unsigned wrap_bits,
                                const char *const *labels)
{
    const total_key key = key_of_series(c, family, labels);
    struct counter counter = {0};

    totals_get(&c->device->totals, key, &counter, 1);
    counter_update(&counter, reading, wrap_bits);
    totals_put(&c->device->totals, key, &counter, 1);
    return counter.total;
}

static inline void emit_total(struct collection *c, const struct family *family, uint64_t reading, unsigned wrap_bits,
                              const char *const *labels)
{
    emit(c, family, COUNT(total_of(c, family, reading, wrap_bits, labels)), labels);
}
