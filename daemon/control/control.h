/*
 * The Unix socket through which `check` and `clear` reach the daemon, whatever its web settings are. A request is one
 * line, "check" or "clear[ TARGET]". The answer is a JSON object, after which the daemon hangs up.
 */
#pragma once

#include <systemd/sd-event.h>

#include "daemon/control/monitor.h"
#include "lib/util/json.h"

#define LONGEST_REQUEST 512

struct control;

/* `directory` may be NULL, for no socket, and must outlive the control. NULL without memory. */
struct control *control_new(sd_event *event, const char *directory, struct monitor *monitor);
void control_free(struct control *control);

/* Call with each verdict. The first opens the socket; a failure is logged once, and tried again later. */
void control_publish(struct control *control, const struct health *health);

/* Asks the daemon. -ENOENT if there is none, -ETIMEDOUT if it is there but says nothing. */
int control_ask(const char *directory, const char *request, usec_t timeout, json_object **ret);
