/* The page's lists. Each adds nothing if it is empty. */
#pragma once

#include "daemon/events/recent.h"
#include "daemon/health/health.h"

void add_findings(struct buffer *out, const struct health *health);
void add_events(struct buffer *out, const struct recent_events *events);
void add_obstacles(struct buffer *out, const struct health *health);
