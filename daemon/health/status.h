/* What a verdict can be. */
#pragma once

#include "lib/util/base.h"

/* The values are those of hca_check_status, and the exit statuses of `check`. */
enum status { STATUS_HEALTHY, STATUS_WARNING, STATUS_CRITICAL, STATUS_UNKNOWN };

/* Why a verdict is unknown. */
enum cause {
    CAUSE_PENDING,  /* a fault is seen, and is being waited out */
    CAUSE_BLIND,    /* evidence is due and missing */
    CAUSE_STARTING, /* the node, the driver or the daemon is still coming up */
    CAUSE_ERROR,    /* the tool itself is set up wrongly, or failed */
};

/* "healthy", "warning", "critical" or "unknown". */
const char *status_name(enum status status);
/* STATUS_UNKNOWN for any other name, and for NULL. */
enum status status_from_name(const char *name);
const char *cause_name(enum cause cause);

/* Critical is worse than warning, that than unknown, and that than healthy. */
enum status worse_status(enum status a, enum status b);

/* A flag's or a key's parser, for "warning" and "critical". */
const char *parse_severity(const char *text, void *target);
