#include "lib/rdma/vpd.h"

#include <errno.h>

#include "lib/rdma/hardware.h"
#include "lib/sysfs/pci.h"

/* VPD has addresses of 15 bits. */
#define LARGEST_VPD 32768

int vpd_read_management_mark(const struct tree *sys, const char *address)
{
    static const char mark[] = MANAGEMENT_MARK;
    CLEANUP(buffer_done) struct buffer vpd = {0};
    int r = tree_read_file(sys, &vpd, LARGEST_VPD, PCI_FUNCTIONS "/%s/vpd", address);

    /* The kernel says ENODEV for VPD that is blank or malformed. */
    if (r < 0)
        return r == -ENOENT || r == -ENODEV ? 0 : r;
    return memmem(vpd.data, vpd.size, mark, strlen(mark)) != NULL;
}
