#include "lib/net/combined.h"

static struct counter remembered(const struct combined *combined, uint32_t interface)
{
    FOREACH_N (counter, &combined->counters[1], MAX_PHYSICAL_INTERFACES)
        if (counter->tag == interface)
            return *counter;
    return (struct counter){.tag = interface};
}

bool combined_update(struct combined *combined, const struct part *parts, size_t count, enum combination how,
                     unsigned wrap_bits)
{
    const struct combined before = *combined;
    struct counter *whole = &combined->counters[0];
    uint64_t increase = 0;
    bool any = false;

    *combined = (struct combined){{before.counters[0]}};
    for (size_t i = 0; i < count; i++) {
        struct counter *counter = &combined->counters[1 + i];

        *counter = remembered(&before, parts[i].interface);
        if (!parts[i].known)
            continue;

        bool joins_late = whole->started && !counter->started;
        uint64_t step = counter_increase(counter, parts[i].reading, wrap_bits);
        if (!joins_late)
            increase = how == SUM ? increase + step : MAX(increase, step);
        any = true;
    }
    whole->total += increase;
    whole->started |= any;
    return any;
}

bool combined_update_kept(const struct totals *totals, total_key key, const struct part *parts, size_t count,
                          enum combination how, unsigned wrap_bits, uint64_t *ret)
{
    struct combined combined = {0};

    totals_get(totals, key, combined.counters, LENGTH(combined.counters));
    bool is_current = combined_update(&combined, parts, count, how, wrap_bits);
    totals_put(totals, key, combined.counters, LENGTH(combined.counters));
    *ret = combined_total(&combined);
    return is_current;
}
