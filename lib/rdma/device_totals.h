/* Tells lib/metrics/totals.h which device is which. */
#pragma once

#include "lib/rdma/device_data.h"

/*
 * Keeps `device->totals` attached, for the collectors; call it after device_begin_poll(). Anyone else who reads a
 * device, as the probe does, leaves it detached and so disturbs no total.
 */
void device_attach_totals(struct device *device);
