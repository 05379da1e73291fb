/* Brings the history up to date with new facts, before the checks read both. */
#pragma once

#include "daemon/health/history/history.h"

/* `settled` is false during the device's grace period, in which nothing is remembered or held against it. */
struct observation {
    struct history *history;
    const struct config *config;
    instant now;
    bool settled;
};

/* Seeing the same facts twice adds nothing. */
void observe_device(const struct observation *at, struct device_record *record);
void observe_port(const struct observation *at, struct port_record *record, const struct port_facts *port);

/* Whether the port, if it is down, has lost a link that it should have. */
bool was_in_use(const struct port_record *record, const struct port_facts *port);

/* The errors of one kind within the window. */
double trend_errors(const struct error_trend *trend);
