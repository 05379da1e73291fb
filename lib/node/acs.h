/* Access Control Services: whether a PCIe bridge sends traffic between its neighbours up through the CPU. */
#pragma once

#include "lib/sysfs/tree.h"

/*
 * Reads only the registers that lead to the answer, since some devices mind a read of the others. -EOPNOTSUPP for a
 * bridge without ACS, and without CAP_SYS_ADMIN, for which the kernel hides those registers.
 */
int acs_read_redirect(const struct tree *sys, const char *bridge, bool *ret);
