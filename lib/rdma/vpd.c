#include "lib/rdma/vpd.h"

#include <errno.h>
#include <stdio.h>

#include "lib/rdma/hardware.h"
#include "lib/sysfs/pci.h"

/* VPD has addresses of 15 bits. */
#define LARGEST_VPD 32768

int vpd_read_management_mark(const struct tree *sys, const char *address)
{
    static const char mark[] = MANAGEMENT_MARK;
    CLEANUP(buffer_done) struct buffer vpd = {0};
    char path[PATH_MAX];

    /* It holds the card's serial number, so a snapshot is told only of the mark. */
    snprintf(path, sizeof(path), PCI_FUNCTIONS "/%s/vpd", address);
    int r = tree_read_file(&(const struct tree){sys->root}, &vpd, LARGEST_VPD, "%s", path);
    /* The kernel says ENODEV for VPD that is blank or malformed. */
    if (r < 0)
        return r == -ENOENT || r == -ENODEV ? 0 : r;
    if (!memmem(vpd.data, vpd.size, mark, strlen(mark)))
        return 0;
    if (sys->observe)
        sys->observe(sys, &(struct sighting){SAW_CONTENTS, path, mark, strlen(mark)});
    return 1;
}
