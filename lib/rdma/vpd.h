/* A PCI function's vital product data (VPD). Only root may read it, and the device itself answers, slowly. */
#pragma once

#include "lib/sysfs/tree.h"

/* 1 if the function manages an HGX board's NVSwitches; 0 if it does not, or has no VPD. */
int vpd_read_management_mark(const struct tree *sys, const char *address);
