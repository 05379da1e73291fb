/* For tests of what keeps its counters among a device's totals. */
#pragma once

#include "lib/metrics/totals.h"

/* Forgets all devices, of which none may be held, and makes one. */
static inline struct totals new_totals(void)
{
    struct totals totals = {0};

    totals_decode(NULL, 0);
    totals_attach(&totals, &(struct device_identity){"mlx5_0"}, NULL, NULL);
    return totals;
}
