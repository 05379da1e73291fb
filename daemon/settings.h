/* The flags that every command takes, and the plan that follows from them. */
#pragma once

#include "daemon/job.h"

extern const struct flag general_flags[];

/* A --collector.NAME switch for each collector. */
const struct flag *collector_switches(void);

/* Call after the flags are parsed. Logs its own errors. */
int settings_make_plan(struct host *host, struct plan *plan);
