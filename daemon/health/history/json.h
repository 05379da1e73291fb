/* The history as the text of its file. docs/checks.md describes the format. */
#pragma once

#include "daemon/health/history/history.h"

#define HISTORY_VERSION 1
#define MAX_HISTORY_SIZE ((size_t)8 * 1024 * 1024)
#define MAX_HISTORY_DEVICES 8192
#define MAX_HISTORY_PORTS 8192 /* in all */

/* One moment, on both clocks. */
struct moment {
    instant now;
    usec_t wall_clock;
    const char *boot_id; /* empty if unknown */
};

int history_encode(const struct history *history, const struct moment *moment, struct buffer *out);

/* Fills an empty history, or leaves it empty: -EBADMSG, or -EPROTONOSUPPORT for another version. */
int history_decode(struct history *history, const struct moment *moment, const char *text, size_t size);
