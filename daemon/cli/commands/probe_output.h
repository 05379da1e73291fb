/* What the probe command prints, for people and for scripts. */
#pragma once

#include <json.h>

#include "lib/probe/probe.h"

/* One port's line and, for a sweep, its table. */
void probe_print_text(const struct port *port, const struct probe_request *request, const struct probe_report *report);

/* NULL without memory. */
struct json_object *probe_to_json(const struct port *port, const struct probe_request *request,
                                  const struct probe_report *report);

/* A line on standard error that the next one replaces, if that is a terminal. */
void probe_show_progress(const struct port *port, const struct probe_request *request, enum probe_stage stage,
                         const struct probe_report *so_far);
void probe_clear_progress(void);
