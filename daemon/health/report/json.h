/* The verdict as JSON, for /health and for `check`. docs/checks.md describes it. */
#pragma once

#include "daemon/health/health.h"

/* Appends the verdict on DEVICE[:PORT], or on the node if `target` is NULL. */
int health_render_json(const struct health *health, const char *target, struct buffer *out);

/* For when there is none to be had. */
json_object *unknown_verdict(enum cause cause, const char *reason);
