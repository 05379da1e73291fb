/* What the check `cabling` knows, for others. It comes before them in the table. */
#pragma once

#include "daemon/health/subject.h"

/* Whether the port has been found at another switch, or another port of it, since that time. */
bool peer_has_changed_since(const struct subject *s, instant time);
