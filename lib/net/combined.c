#include "lib/net/combined.h"

static struct counter remembered(const struct combined *combined, uint32_t interface)
{
    for (size_t i = 0; i < combined->count; i++)
        if (combined->interfaces[i] == interface)
            return combined->counters[i];
    return (struct counter){0};
}

bool combined_update(struct combined *combined, const struct part *parts, size_t count, enum combination how,
                     unsigned wrap_bits)
{
    const struct combined before = *combined;
    uint64_t increase = 0;
    bool any = false;

    combined->count = count;
    for (size_t i = 0; i < count; i++) {
        struct counter *counter = &combined->counters[i];

        combined->interfaces[i] = parts[i].interface;
        *counter = remembered(&before, parts[i].interface);
        if (!parts[i].known)
            continue;

        bool joins_late = before.started && !counter->started;
        uint64_t step = counter_increase(counter, parts[i].reading, wrap_bits);
        if (!joins_late)
            increase = how == SUM ? increase + step : MAX(increase, step);
        any = true;
    }
    combined->total += increase;
    combined->started |= any;
    return any;
}
