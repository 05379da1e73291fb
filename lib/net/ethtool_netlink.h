/* What only ethtool's netlink tells, from Linux 5.13. Like the ioctl, it waits for the global network lock. */
#pragma once

#include "lib/net/statistics.h"
#include "lib/net/transceiver.h"
#include "lib/rdma/nldev.h"

/* Adds the counts of FEC blocks, and their histogram. -EOPNOTSUPP if the kernel, the driver or the link has none. */
int ethtool_read_fec(uint32_t interface, struct statistics *statistics);

/* ETHTOOL_LINK_EXT_STATE_* and its substate, or 0. */
struct link_state {
    uint8_t state, substate;
};

/* Why an interface has no link. -ENODATA if it has one, is set down, or its driver cannot tell. */
int ethtool_read_link_state(uint32_t interface, struct link_state *ret);

/* An eeprom_reader, for which `interface` points to the uint32_t index. Needs CAP_NET_ADMIN. */
int ethtool_read_eeprom(void *interface, const struct eeprom_range *range, uint8_t *bytes);

struct eeprom_reply {
    uint8_t *bytes;
    size_t length;
};

/* The handlers of their replies, which fill a struct statistics, a struct link_state and a struct eeprom_reply. */
int ethtool_take_fec(const struct nldev_fields *fields, void *data);
int ethtool_take_link_state(const struct nldev_fields *fields, void *data);
int ethtool_take_eeprom(const struct nldev_fields *fields, void *data);
