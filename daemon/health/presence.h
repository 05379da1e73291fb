/* Which devices are missing, as opposed to given away, merged or left out on purpose. */
#pragma once

#include "daemon/health/judge.h"

/* Makes device_present for every device. Returns whether the driver may be in the middle of a reload. */
bool check_presence(const struct subject *node);

/* Whether a rule is about this device. Only one that names it exactly reaches a virtual function. */
bool rule_reaches(const struct expectation *rule, const struct device_record *record);

/* The node's subject, narrowed to one device. */
struct subject subject_for(const struct subject *node, struct device_record *record);
