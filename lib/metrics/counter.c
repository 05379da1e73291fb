#include "lib/metrics/counter.h"

/*
 * A wrap and a reset both look like a fall. It was a wrap if the top was within reach: near in itself, or near for a
 * counter that runs as fast as this one was seen to. Any other fall counts as a reset, which may lose counts but
 * invents none.
 */
static bool wrapped(const struct counter *counter, uint64_t reading, unsigned wrap_bits)
{
    if (wrap_bits == NEVER_WRAPS || counter->reloaded || counter->reading >> wrap_bits)
        return false;

    uint64_t range = UINT64_C(1) << wrap_bits;
    uint64_t to_top = range - counter->reading, step = to_top + reading;
    if (step / 2 <= counter->step)
        return true;
    return step < range / 2 && (to_top <= range / 8 || to_top / 64 <= reading);
}

bool counter_was_reset(const struct counter *counter, uint64_t reading, unsigned wrap_bits)
{
    return reading < counter->reading && !wrapped(counter, reading, wrap_bits);
}

/* Prometheus takes a fall for a reset and counts all of the new value, which is right only if all of it is new. */
static bool starts_afresh(const struct counter *counter, uint64_t reading)
{
    return counter->reloaded && (reading < counter->reading || counter->reading == 0);
}

uint64_t counter_update(struct counter *counter, uint64_t reading, unsigned wrap_bits)
{
    if (!counter->started)
        return counter_rebase(counter, reading);

    if (starts_afresh(counter, reading))
        counter->total = 0;
    if (reading >= counter->reading)
        counter->step = reading - counter->reading;
    else if (wrapped(counter, reading, wrap_bits))
        counter->step = (UINT64_C(1) << wrap_bits) - counter->reading + reading;
    else
        counter->step = reading;
    counter->total += counter->step;
    return counter_rebase(counter, reading);
}

uint64_t counter_rebase(struct counter *counter, uint64_t reading)
{
    if (!counter->started)
        counter->total = reading;
    counter->started = true;
    counter->reloaded = false;
    counter->reading = reading;
    return counter->total;
}

uint64_t counter_increase(struct counter *counter, uint64_t reading, unsigned wrap_bits)
{
    bool is_first = !counter->started;

    counter_update(counter, reading, wrap_bits);
    return is_first ? reading : counter->step;
}

static uint64_t settle(struct twin_counter *twin, unsigned view, uint64_t total)
{
    twin->views[view].tag = true;
    twin->views[!view].tag = false;
    return twin->views[view].total = total;
}

uint64_t twin_update(struct twin_counter *twin, unsigned view, uint64_t reading, unsigned wrap_bits)
{
    struct counter *counter = &twin->views[view], *other = &twin->views[!view];

    /* Once the other view has carried the total past a reload, what this one has seen since may be in it already. */
    if (starts_afresh(counter, reading) && (other->reloaded || !other->started))
        *twin = (struct twin_counter){0};
    if (!counter->started || starts_afresh(counter, reading))
        return twin_rebase(twin, view, reading);

    counter_update(counter, reading, wrap_bits);
    return settle(twin, view, twin_total(twin));
}

uint64_t twin_rebase(struct twin_counter *twin, unsigned view, uint64_t reading)
{
    uint64_t total = twin_has_started(twin) ? twin_total(twin) : reading;

    counter_rebase(&twin->views[view], reading);
    return settle(twin, view, total);
}
