/* Which devices are missing, as opposed to given away, merged or left out on purpose. */
#pragma once

#include "daemon/health/subject.h"

/* Remembers the devices that are there, and gives a label to each record that is to be judged. */
void settle_presence(const struct subject *node, struct history *history);

/* Whether a rule is about this device. Only one that names it exactly reaches a virtual function. A management function
 * must be named so, or by its role or board id. */
bool rule_reaches(const struct expectation *rule, const struct device_record *record);

/* The sample for an absent device's PCI function, if that is on the bus and could have an RDMA device. */
struct fact find_bare_function(const struct facts *facts, const struct device_record *record);

enum whereabouts {
    FUNCTION_UNKNOWN, /* it is not on PCI, or the bus cannot be listed */
    FUNCTION_UNREAD,  /* the bus has not been listed since the device went */
    FUNCTION_ON_BUS,  /* or one that nothing else accounts for is, as when buses are renumbered */
    FUNCTION_GONE,
};

/* What has become of an absent device's PCI function. */
enum whereabouts find_function(const struct subject *node, const struct device_record *record);

/* Whether an absent device looks as one does while its driver is being loaded. */
bool may_return(const struct subject *node, const struct device_record *record);
/* Whether any does, or there is none at all. */
bool devices_may_return(const struct subject *node);

/* The state of a systemd unit is this sample's label. */
struct fact find_service(const struct facts *facts, const char *unit);
/* It takes the ports down before it unloads the drivers, and that can take minutes. */
bool is_openibd_at_work(const struct facts *facts);
