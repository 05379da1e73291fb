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
void html_add_pending(struct buffer *out);
void html_add_quiet(struct buffer *out, const char *word);

/* "Healthy", "Warning", "Critical" or "Cannot tell". */
const char *status_word(enum status status);

extern const char stylesheet[], follow_script[];
