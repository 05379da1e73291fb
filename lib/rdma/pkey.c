#include "lib/rdma/pkey.h"

#include <errno.h>

#include "lib/sysfs/host.h"

/* Subnet managers fill the table from its start, and leave a hole where a partition was removed. */
#define MOST_HOLES 8

int pkey_read(const struct tree *sys, const char *device, unsigned port, unsigned index, uint16_t *ret)
{
    uint64_t key;
    int r = tree_read_u64(sys, &key, DEVICE_CLASS "/%s/ports/%u/pkeys/%u", device, port, index);

    if (r < 0)
        return r;
    if (key > UINT16_MAX)
        return -ERANGE;
    *ret = (uint16_t)key;
    return 0;
}

static bool is_full_member(uint16_t key)
{
    return (key & PKEY_FULL_MEMBER) && (key & PKEY_PARTITION);
}

static int read_entries(const struct tree *sys, const char *device, unsigned port, bool until_full, struct pkeys *table)
{
    for (unsigned holes = 0; table->count < MOST_PKEYS && holes < MOST_HOLES;) {
        uint16_t key;
        int r = pkey_read(sys, device, port, table->count, &key);

        if (r < 0)
            return r == -ENOENT && table->count > 0 ? 0 : r;
        table->keys[table->count++] = key;
        holes = key & PKEY_PARTITION ? 0 : holes + 1;
        if (until_full && is_full_member(key))
            break;
    }
    return 0;
}

int pkey_read_table(const struct tree *sys, const char *device, unsigned port, struct pkeys *ret)
{
    struct pkeys table = {0};
    int r = read_entries(sys, device, port, false, &table);

    /* Part of a table would look like a partition that was taken away. */
    if (r == 0)
        *ret = table;
    return r;
}

uint16_t pkey_find_full_member(const struct tree *sys, const char *device, unsigned port)
{
    struct pkeys table = {0};

    if (read_entries(sys, device, port, true, &table) < 0 || !is_full_member(table.keys[table.count - 1]))
        return 0;
    return (uint16_t)(table.count - 1);
}
