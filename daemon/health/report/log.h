/* Logs each finding when it is raised or changes severity, and when it ends. */
#pragma once

#include "daemon/health/health.h"

/* Zeroed, it is empty. */
struct finding_log {
    struct buffer entries;
};

void finding_log_update(struct finding_log *log, const struct health *health);
void finding_log_done(struct finding_log *log);
