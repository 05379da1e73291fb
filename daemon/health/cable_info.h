/* hca_cable_info: what an alert about a port needs to say, even when its link is dead. */
#pragma once

#include "daemon/health/subject.h"

void add_cable_info(struct builder *samples, const struct subject *s);
