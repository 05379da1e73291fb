/* Kernel files that give a name and a number on each line, such as meminfo and aer_dev_fatal. */
#pragma once

#include "lib/util/base.h"

/* The number after `name` at the start of a line; a unit may follow. -EBADMSG if there is none. */
int table_find_number(const char *text, const char *name, uint64_t *ret);
