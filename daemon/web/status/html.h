/* The status page's small parts. */
#pragma once

#include "daemon/health/status.h"
#include "lib/util/buffer.h"

/*
 * Appends `markup`, with each $ replaced by the next argument, a string. That is cleaned and escaped, so it stays text
 * in an element and in a quoted attribute alike. NULL is nothing.
 */
void html_add(struct buffer *out, const char *markup, ...);

/* The status as a coloured word. */
void html_add_status(struct buffer *out, enum status status);

/* "Healthy", "Warning", "Critical" or "Cannot tell". */
const char *status_word(enum status status);

/* The order of a table's rows. */
static const enum status worst_first[] = {STATUS_CRITICAL, STATUS_WARNING, STATUS_UNKNOWN, STATUS_HEALTHY};

extern const char stylesheet[];
