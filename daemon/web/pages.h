/* Ready-made responses to /metrics. Each of its last few forms is rendered at most once per publication. */
#pragma once

#include <microhttpd.h>

#include "daemon/poll/view.h"

#define MAX_PAGES 8

struct page {
    collector_set selection;
    bool gzip;
    struct MHD_Response *response; /* NULL until it is needed */
    usec_t asked_at, period;       /* of its scrapes; 0 if unknown */
};

/* Zeroed, it is empty. */
struct pages {
    const struct view *view;
    struct page list[MAX_PAGES];
    struct buffer text, packed;
    struct libdeflate_compressor *compressor;
};

/* Drops the old responses, and prepares those that will probably be asked for within `lifetime`. */
void pages_publish(struct pages *pages, const struct view *view, usec_t lifetime, usec_t now);

/* The response stays the cache's. NULL without memory. */
struct MHD_Response *pages_get(struct pages *pages, collector_set selection, bool gzip, usec_t now);

void pages_done(struct pages *pages);
