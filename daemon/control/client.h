/* The commands' side of the control socket. */
#pragma once

#include "daemon/control/control.h"

/*
 * Asks the daemon at `path`, again if it hangs up or has no room, until the time is up. `arguments` may be NULL.
 * -ENOENT if there is no daemon; any other failure means that there may be one. -EPERM if another user has the
 * abstract name.
 */
int control_ask(const char *path, const char *name, json_object *arguments, usec_t timeout, json_object **ret);
