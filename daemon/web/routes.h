/* What each path answers. */
#pragma once

#include "daemon/health/health.h"
#include "daemon/poll/scheduler.h"
#include "daemon/web/events.h"
#include "daemon/web/http.h"
#include "daemon/web/pages.h"
#include "daemon/web/status/status.h"

/* What the answers are made from. */
struct site {
    const struct view *view;
    const struct health *health;
    const struct recent_events *events;
    struct event_pages *event_pages;
    struct pages pages;
    struct status_page status;
    struct scheduler *scheduler;
};

/* An http_handler, whose data is a struct site. */
enum MHD_Result route_request(struct MHD_Connection *connection, const char *path, void *site);
