/* What is remembered of a port for all the checks: its link's drops, its peer, and whether it is in use. */
#pragma once

#include "daemon/health/history/history.h"

/* `settled` is false during the device's grace period. Seeing the same facts twice adds nothing. */
void observe_port(struct history *history, struct port_record *record, const struct port_facts *port, instant now,
                  bool settled);

/* Whether an InfiniBand port shows that it has been active since the boot, and has lost its link. */
bool port_polls_with_lid(const struct port_facts *port);

bool port_awaits_subnet_manager(const struct port_facts *port);
