/*
 * The lock-free store: a slot per collector and device. A block has one owner at any moment, first the worker that made
 * it, then the slot, then the event loop, so nothing is shared and nothing needs reclaiming.
 */
#pragma once

#include <stdatomic.h>

#include "lib/metrics/metric.h"

struct slot {
    _Atomic(struct block *) newest;
};

/* Hands a block over. One that the loop never took is dropped. */
static inline void slot_put(struct slot *slot, struct block *block)
{
    free(atomic_exchange_explicit(&slot->newest, block, memory_order_acq_rel));
}

/* The newest block since the last call, now the caller's; or NULL. */
static inline struct block *slot_take(struct slot *slot)
{
    return atomic_exchange_explicit(&slot->newest, NULL, memory_order_acq_rel);
}
