/* How a command finds the running daemon and its files, whatever service's environment it has inherited. */
#pragma once

#include "daemon/control/client.h"
#include "daemon/health/history/edits.h"

/* As control_ask(). */
int ask_daemon(const struct host *host, const char *name, json_object *arguments, usec_t timeout, json_object **ret);

/* For `ports` and `top`. A daemon that is too old for them, or that watches another tree than we do, counts as none. */
int ask_daemon_for_ports(const struct host *host, const char *name, usec_t timeout, json_object **ret);

/* The daemon's state directory. NULL for a recording without one. */
const char *find_state_directory(const struct host *host);

/* Makes an edit through the daemon, or else in its file. Prints what came of it, and returns the exit status. */
int edit_history(const struct host *host, struct edit edit);
