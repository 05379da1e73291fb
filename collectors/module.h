/* The families of a port's module or cable, which the optics and phy collectors both feed. */
#pragma once

#include "collectors/collector.h"
#include "lib/net/transceiver.h"

/* A row for each enum monitor, whose key is the lane; then one for its limits, whose key is an enum threshold. */
enum { MODULE_LIMITS = MONITORS, MODULE_INFO = MODULE_LIMITS + MONITORS, MODULE_LENGTH, MODULE_FAMILIES };

extern const struct family module_families[MODULE_FAMILIES];

/* `interface` is NULL on an InfiniBand port. */
void emit_module(struct collection *c, const char *interface, const struct transceiver *module);
