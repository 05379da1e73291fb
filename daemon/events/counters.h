/* The counters whose rise is an event, and what each suggests. */
#pragma once

#include "daemon/events/event.h"
#include "daemon/health/evidence.h"

struct error_counter {
    const char *name;     /* the kernel's, in sysfs or ethtool */
    const char *family;   /* between hca_port_ and _total; NULL for hw_NAME */
    const char *suggests; /* a sentence, which counters that mean the same share */
    bool is_mild;         /* a sound fabric has some, and jobs do not notice */
};

/* Those that say most come first. */
extern const struct error_counter error_counters[];
extern const size_t error_counter_count;

/* Sums each over its labels. NAN for those that the port does not show. Returns whether it shows any. */
bool read_error_counters(const struct evidence *evidence, double totals[static MOST_RISES]);
