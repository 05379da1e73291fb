/* Which rows of `ports` or `top` were asked for, by an operand and by the device filters. */
#pragma once

#include "lib/sysfs/host.h"
#include "lib/util/json.h"

#define NO_SUCH_ROW "no port matches '%s'; 'hca_exporter ports' lists them"

/* Removes the others from the `ports` of an answer. `target` is DEVICE[:PORT], or NULL for all. */
void keep_chosen_rows(json_object *answer, const struct host *host, const char *target);
