/* The status page's table of ports, with their plots. */
#pragma once

#include "daemon/health/health.h"
#include "daemon/web/status/traces.h"

/* `traces` must have been updated from `facts`. */
void add_ports(struct buffer *out, const struct health *health, const struct traces *traces);
