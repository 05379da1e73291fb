/* The history as the text of its file. docs/state.md describes the format. */
#pragma once

#include "daemon/health/history/history.h"

#define HISTORY_VERSION 2
#define MAX_HISTORY_SIZE ((size_t)64 * 1024 * 1024)
#define MAX_HISTORY_DEVICES 8192
#define MAX_HISTORY_PORTS 8192 /* in all */

int history_encode(const struct history *history, const struct moment *moment, struct buffer *out);

/* Fills an empty history, or leaves it empty: -EBADMSG, or -EPROTONOSUPPORT for a version that is newer. */
int history_decode(struct history *history, const struct moment *moment, const char *text, size_t size);
