/* Logs each finding when it is raised or changes severity, and when it ends. */
#pragma once

#include "daemon/health/health.h"

/* Zeroed, it is empty. */
struct journal {
    struct buffer entries;
};

void journal_update(struct journal *journal, const struct health *health);
void journal_done(struct journal *journal);
