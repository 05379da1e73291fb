/* The status page as HTML. It has no script, and asks for nothing else. */
#pragma once

#include "daemon/health/health.h"
#include "daemon/web/status/traces.h"

/* `now` is the wall clock's. */
int document_render(const struct health *health, const struct traces *traces, usec_t now, struct buffer *out);
