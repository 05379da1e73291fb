/* What a probe of one port found, or why it found nothing. Plain data, which may be copied through a pipe. */
#pragma once

#include "lib/util/base.h"

enum probe_status {
    PROBE_OK,
    /* Skipped: these say nothing about the adapter. */
    PROBE_BUSY,
    PROBE_QUEUED,
    PROBE_PORT_DOWN,
    PROBE_NO_ADDRESS,
    PROBE_REMOVED,
    PROBE_UNSUPPORTED,
    PROBE_NO_VERBS,
    PROBE_PERMISSION,
    PROBE_MEMLOCK,
    /* Failed. */
    PROBE_SETUP_FAILED,
    PROBE_TRANSFER_FAILED,
    PROBE_TIMEOUT,
    PROBE_CORRUPT,
    PROBE_STATUSES,
};

/* Powers of two, from 2 bytes to 8 MiB. */
#define SWEEP_SIZES 23

struct probe_point {
    size_t message_size;
    double bandwidth; /* of payload, in bytes per second */
};

struct probe_report {
    enum probe_status status;
    char detail[240]; /* for people; empty with PROBE_OK */

    uint64_t bytes, messages; /* known to have arrived, whatever the status */
    bool is_software;
    double link_rate, pcie_rate; /* usable bytes per second; 0 if unknown */
    double latency;              /* seconds; 0 if unknown */
    size_t point_count;
    struct probe_point points[SWEEP_SIZES];
};

const char *probe_status_name(enum probe_status status);

static inline bool probe_failed(enum probe_status status)
{
    return status >= PROBE_SETUP_FAILED;
}

/* Records why the run ends, and returns false. */
bool probe_end(struct probe_report *report, enum probe_status status, const char *format, ...) PRINTF_LIKE(3);

/* The best of its points; 0 if it has none. */
double probe_bandwidth(const struct probe_report *report);

/* The most that a healthy adapter could move; 0 if that is unknown. */
double probe_ceiling(const struct probe_report *report);

/* Whether it is so far below the ceiling that something is wrong. */
#define PROBE_HEALTHY_SHARE 0.85
bool probe_is_slow(const struct probe_report *report);
