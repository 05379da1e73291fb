/* Quantities as people type them. */
#pragma once

#include "lib/clock.h"

/* "100ms", "5 s", "1.5m", "1h30m", "2 Minutes". A bare number other than 0 is ambiguous: -EINVAL. */
int parse_duration(const char *text, usec_t *ret);
