/* What each port is, where it sits and what it is plugged into. docs/shell.md lists the members. */
#pragma once

#include "daemon/health/facts.h"
#include "lib/util/json.h"

/* NULL without memory. */
json_object *ports_describe(const struct facts *facts, bool is_recording);
/* The collectors that it draws on. */
collector_set collectors_of_ports(void);

/* Two tables, from that JSON. */
void ports_render_text(json_object *listing, struct buffer *out);
