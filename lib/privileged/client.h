/*
 * Readings that need a privilege: made directly if we may, or else by hca_exporter_umad. Each fails with -EACCES if
 * neither can, which is logged once, and with -EBUSY if that program is late or over its limits.
 */
#pragma once

#include "lib/net/transceiver.h"
#include "lib/node/kernel_totals.h"
#include "lib/sysfs/host.h"

/* Zeroed, it is ready. */
struct kernel_log_source {
    struct kernel_log direct;
    bool is_denied;
};

/* Brings `totals` up to date with the kernel log. Only for the live machine. */
int privileged_follow_kernel_log(const struct host *host, struct kernel_log_source *source,
                                 struct kernel_totals *totals);

/* 1 if the function's VPD says that it manages NVSwitches, and 0 if not. It can take seconds, so ask once. */
int privileged_read_management_mark(const struct host *host, const char *pci_address);

/* An eeprom_reader, for which `interface` is a struct interface. It waits for the global network lock. */
int privileged_read_module(void *interface, const struct eeprom_range *range, uint8_t *bytes);
