/* A port's table of partition keys. */
#pragma once

#include "lib/sysfs/tree.h"

/*
 * Where the port is a full member of a partition; 0 if it is of none. Two limited members cannot talk, and so a limited
 * member cannot ask itself. Each entry that is read costs a firmware command, and the first mostly does.
 */
uint16_t pkey_find_full_member(const struct tree *sys, const char *device, unsigned port);
