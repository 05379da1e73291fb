/* The totals for a command that polls once. It carries on from the saved ones, and so agrees with the daemon. */
#pragma once

#include "lib/sysfs/host.h"

/* Before the poll. With `to_save` it also takes the right to write, unless a daemon has that or the user lacks it. */
void totals_load_once(const char *directory, const struct host *host, bool to_save);
/* After the poll, and before its values are shown. Does nothing without that right. */
void totals_save_once(void);
