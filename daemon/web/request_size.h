/*
 * Limits on a request's size. The library keeps a request and its response's headers in one fixed piece of memory, and
 * when that runs out it may hang or close without a word. So we refuse a little sooner, and without its help.
 */
#pragma once

#include <microhttpd.h>

#include "lib/util/base.h"

#define CONNECTION_MEMORY ((size_t)16 * 1024)

/* Each returns true if it has answered the request and shut the connection down. */
bool refuse_long_target(struct MHD_Connection *connection, const char *target);
/* `reserved` is the size of the response headers that the user has configured. */
bool refuse_large_headers(struct MHD_Connection *connection, size_t reserved);
