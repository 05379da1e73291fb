/* Which record belongs to which device, through renames, replaced cards and renumbered buses. */
#pragma once

#include "daemon/health/history/history.h"

/* Gives each device its record. One that was not there in the last call `has_appeared`, unless it was only renamed. */
int history_match(struct history *history, struct facts *facts, instant now);
