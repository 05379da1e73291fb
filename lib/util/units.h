/* Quantities as people type and read them. */
#pragma once

#include "lib/util/clock.h"

/* "100ms", "5 s", "1.5m", "1h30m", "2 Minutes". A bare number other than 0 is ambiguous: -EINVAL. */
int parse_duration(const char *text, usec_t *ret);

/* "200G", "200 Gb/s", "25000 Mbps", as bytes per second. A bare number or "GB/s" is ambiguous: -EINVAL. */
int parse_bit_rate(const char *text, double *ret);

/* "85%", "0.85" or "1e-14": from 0 to 1. */
int parse_ratio(const char *text, double *ret);

/* A difference in temperature: "5", "5C" or "5 °C". */
int parse_degrees(const char *text, double *ret);

/* For messages. Each is a temporary, good until the end of the full expression. */
struct phrase {
    char text[32];
};

struct phrase duration_phrase(usec_t duration);         /* "90 s", "12 min" */
struct phrase bit_rate_phrase(double bytes_per_second); /* "54.5 Gb/s" */
struct phrase size_phrase(double bytes);                /* "64 KiB" */
struct phrase count_phrase(double count);               /* "1,260,000" */

static inline const char *plural(double count)
{
    return count == 1 ? "" : "s";
}

#define DURATION_TEXT(duration) (duration_phrase(duration).text)
#define BIT_RATE_TEXT(rate) (bit_rate_phrase(rate).text)
#define SIZE_TEXT(bytes) (size_phrase(bytes).text)
