/* The page at /. It is made only when somebody asks, and at most once per publication. */
#pragma once

#include <microhttpd.h>

#include "daemon/web/status/document.h"

/* Zeroed, it is empty. */
struct status_page {
    struct page_content content;
    struct MHD_Response *responses[2]; /* the second keeps itself up to date; each is NULL until it is needed */
};

/* `health` and `events` must stay valid until the next call. */
void status_page_publish(struct status_page *page, const struct health *health, const struct recent_events *events,
                         usec_t interval, usec_t now);

/* The response stays the page's. NULL without memory. */
struct MHD_Response *status_page_get(struct status_page *page, bool follow);

void status_page_done(struct status_page *page);
