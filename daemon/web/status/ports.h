/* The status page's table of ports, with their plots. */
#pragma once

#include "daemon/web/status/traces.h"

/* `traces` must have been updated from `facts`. */
void add_ports(struct buffer *out, const struct facts *facts, const struct traces *traces);
