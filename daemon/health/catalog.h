/* The health checks, by name. docs/checks.md describes them. */
#pragma once

#include "lib/util/base.h"

enum check_id {
    CHECK_DEVICE_PRESENT,
    CHECK_DEVICE_RESPONSIVE,
    CHECK_PORT_STATE,
    CHECK_LINK_SPEED,
    CHECK_LINK_WIDTH,
    CHECK_LINK_FLAP,
    CHECK_LINK_ERRORS,
    CHECK_COUNTER_SATURATED,
    CHECK_BOND_MEMBERS,
    CHECK_PAUSE_STORM,
    CHECK_PCIE_LINK,
    CHECK_PCIE_ERRORS,
    CHECK_TEMPERATURE,
    CHECK_FIRMWARE,
    CHECK_DRIVER,
    CHECK_REGISTERABLE_MEMORY,
    CHECK_MEMLOCK,
    CHECK_LOOPBACK_BANDWIDTH,
    CHECK_COUNT,
};

/* The values are those of hca_check_status, and the exit statuses of `check`. */
enum status { STATUS_HEALTHY, STATUS_WARNING, STATUS_CRITICAL, STATUS_UNKNOWN };

/* What a fault must outlast before it is a finding. */
enum wait {
    WAIT_NONE, /* it is an event, which has passed by the time it is known */
    WAIT_HOLD,
    WAIT_GRACE, /* the hold time, and the grace period after a boot or a driver load */
};

struct check {
    const char *name;
    enum wait wait;
    const char *family;  /* without whose collector it cannot be made */
    bool needs_watching; /* a single poll cannot make it */
};

extern const struct check checks[CHECK_COUNT];

/* CHECK_COUNT for any other name. */
enum check_id check_from_name(const char *name);

/* "healthy", "warning", "critical" or "unknown". */
const char *status_name(enum status status);
/* STATUS_UNKNOWN for any other name, and for NULL. */
enum status status_from_name(const char *name);

/* `own`, unless `other` is a worse finding. */
enum status worse_status(enum status own, enum status other);
