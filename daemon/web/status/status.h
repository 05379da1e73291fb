/* The page at /. It is made only when somebody asks, and at most once per publication. */
#pragma once

#include <microhttpd.h>

#include "daemon/health/health.h"
#include "daemon/web/status/traces.h"

/* Zeroed, it is empty. */
struct status_page {
    const struct health *health;
    struct traces traces;
    struct buffer text;                /* empty until it is needed */
    struct MHD_Response *responses[2]; /* the second has the browser reload it */
};

/* `health` must stay valid until the next call. */
void status_page_publish(struct status_page *page, const struct health *health, usec_t interval, usec_t now);

/* The response stays the page's. NULL without memory. */
struct MHD_Response *status_page_get(struct status_page *page, bool follow);

void status_page_done(struct status_page *page);
