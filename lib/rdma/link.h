/* InfiniBand link speeds and their arithmetic. */
#pragma once

#include "lib/util/base.h"

/* From slowest to fastest. Speed s is the kernel's IB_SPEED_* bit 1 << s. */
enum link_speed {
    SPEED_SDR,
    SPEED_DDR,
    SPEED_QDR,
    SPEED_FDR10,
    SPEED_FDR,
    SPEED_EDR,
    SPEED_HDR,
    SPEED_NDR,
    SPEED_XDR,
    SPEED_UNKNOWN,
};

/* NULL for SPEED_UNKNOWN. */
const char *link_speed_name(enum link_speed speed);
enum link_speed link_speed_from_name(const char *name);

/* Bytes of data per second, after the line encoding. 0 for SPEED_UNKNOWN. */
double link_data_rate(enum link_speed speed, unsigned lanes);

/* What a sysfs `rate` file says. */
struct nominal_rate {
    double bytes_per_second;
    unsigned lanes; /* 0 if not given */
    enum link_speed speed;
};

/* "56 Gb/sec (4X FDR)", and the older "10 Gb/sec (4X)" and "0 GB/sec". */
int link_parse_rate(const char *text, struct nominal_rate *ret);
