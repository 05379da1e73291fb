/*
 * The memory of responses. One lives for as long as a client is being sent it, so clients that do not read could each
 * keep a page of their own alive. Only the event loop calls these.
 */
#pragma once

#include <microhttpd.h>

#include "lib/util/base.h"

/* A response with a copy of the body. NULL without memory. */
struct MHD_Response *body_response_new(const void *data, size_t size);

/* Whether more is held than caches and clients that read can account for. */
bool bodies_are_crowded(void);
