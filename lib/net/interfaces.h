/* Which interfaces ethtool is asked about. */
#pragma once

#include "lib/rdma/port_interfaces.h"

/*
 * The physical interfaces that ethtool may be asked about on this port's behalf: never a virtual function's, one that
 * another RDMA port reports, or any in a recording.
 */
int port_find_ethtool_interfaces(struct port *port, struct interfaces *ret);
