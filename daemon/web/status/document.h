/* The status page as HTML. It loads nothing else, and has a script only when it is followed. */
#pragma once

#include "daemon/events/recent.h"
#include "daemon/health/health.h"
#include "daemon/web/status/traces.h"

struct page_content {
    const struct health *health;
    const struct recent_events *events;
    struct traces traces;
};

/* `now` is the wall clock's. */
int document_render(const struct page_content *content, bool follow, usec_t now, struct buffer *out);
