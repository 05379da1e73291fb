/* What only ethtool's netlink tells, from Linux 5.13. Like the ioctl, it waits for the global network lock. */
#pragma once

#include "lib/net/statistics.h"
#include "lib/net/transceiver.h"
#include "lib/rdma/nldev.h"

/* Adds the counts of FEC blocks. -EOPNOTSUPP if the kernel, the driver or the link has none. */
int ethtool_read_fec(uint32_t interface, struct statistics *statistics);

/* An eeprom_reader, for which `interface` points to the uint32_t index. Needs CAP_NET_ADMIN. */
int ethtool_read_eeprom(void *interface, const struct eeprom_range *range, uint8_t *bytes);

struct eeprom_reply {
    uint8_t *bytes;
    size_t length;
};

/* The handlers of their replies, which fill a struct statistics and a struct eeprom_reply. */
int ethtool_take_fec(const struct nldev_fields *fields, void *data);
int ethtool_take_eeprom(const struct nldev_fields *fields, void *data);
