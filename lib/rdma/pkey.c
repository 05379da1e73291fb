#include "lib/rdma/pkey.h"

#include "lib/sysfs/host.h"

#define FULL_MEMBER 0x8000
#define PARTITION 0x7fff
#define MOST_ENTRIES 128
/* Subnet managers fill the table from its start, and leave a hole where a partition was removed. */
#define MOST_HOLES 4

uint16_t pkey_find_full_member(const struct tree *sys, const char *device, unsigned port)
{
    uint64_t key;

    for (uint16_t index = 0, holes = 0; index < MOST_ENTRIES && holes < MOST_HOLES; index++) {
        if (tree_read_u64(sys, &key, DEVICE_CLASS "/%s/ports/%u/pkeys/%u", device, port, index) < 0)
            break;
        if (!(key & PARTITION))
            holes++;
        else if (key & FULL_MEMBER)
            return index;
    }
    return 0;
}
