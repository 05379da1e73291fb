/* Instants and durations, in microseconds as sd-event counts them. */
#pragma once

#include <stdint.h>
#include <time.h>

typedef uint64_t usec_t;

#define MILLISECOND UINT64_C(1000)
#define SECOND (1000 * MILLISECOND)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define NEVER UINT64_MAX

static inline usec_t clock_read(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (usec_t)now.tv_sec * SECOND + (usec_t)now.tv_nsec / 1000;
}

static inline usec_t monotonic_now(void)
{
    return clock_read(CLOCK_MONOTONIC);
}

static inline double to_seconds(usec_t time)
{
    return (double)time / SECOND;
}
