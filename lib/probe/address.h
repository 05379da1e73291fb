/* How a port addresses itself. */
#pragma once

#include "lib/probe/verbs.h"

struct address {
    struct ibv_ah_attr path;
    uint16_t pkey_index;
    enum ibv_mtu mtu;
};

bool address_choose(struct port *port, const struct ibv_port_attr *attributes, struct address *ret,
                    struct probe_report *report);
bool address_equal(const struct address *a, const struct address *b);
