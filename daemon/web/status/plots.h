/* The cells of a port's traffic and errors. */
#pragma once

#include "daemon/web/status/rows.h"
#include "daemon/web/status/traces.h"

void add_plots(struct buffer *out, const struct row *row, const struct traces *traces);
