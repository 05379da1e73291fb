#include "lib/metrics/counter.h"

/*
 * A wrap and a reset both look like a fall. It was a wrap if the top was within reach: near in itself, or near for a
 * counter that runs as fast as this one was seen to. Any other fall counts as a reset, which may lose counts but
 * invents none.
 */
static bool wrapped(const struct counter *counter, uint64_t reading, unsigned wrap_bits)
{
    if (wrap_bits == NEVER_WRAPS || counter->reading >> wrap_bits)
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

uint64_t counter_update(struct counter *counter, uint64_t reading, unsigned wrap_bits)
{
    if (!counter->started)
        return counter_rebase(counter, reading);

    if (reading >= counter->reading)
        counter->step = reading - counter->reading;
    else if (wrapped(counter, reading, wrap_bits))
        counter->step = (UINT64_C(1) << wrap_bits) - counter->reading + reading;
    else
        counter->step = reading;
    counter->reading = reading;
    return counter->total += counter->step;
}

uint64_t counter_rebase(struct counter *counter, uint64_t reading)
{
    if (!counter->started)
        counter->total = reading;
    counter->started = true;
    counter->reading = reading;
    return counter->total;
}

uint64_t twin_update(struct twin_counter *twin, unsigned view, uint64_t reading, unsigned wrap_bits)
{
    struct counter *counter = &twin->views[view];

    if (!counter->started)
        return twin_rebase(twin, view, reading);

    uint64_t seen = counter_update(counter, reading, wrap_bits);
    return counter->total = twin->total = MAX(twin->total, seen);
}

uint64_t twin_rebase(struct twin_counter *twin, unsigned view, uint64_t reading)
{
    if (!twin_has_started(twin))
        twin->total = reading;
    counter_rebase(&twin->views[view], reading);
    return twin->views[view].total = twin->total;
}
