/* A sysfs tree in a temporary folder, with two adapters' functions and an ordinary network card's. */
#pragma once

#include <ftw.h>
#include <stdio.h>

#include "lib/sysfs/tree.h"

#define ADAPTER "0000:3b:00.0"
#define OTHER_ADAPTER "0000:5e:00.0"
#define PLAIN_CARD "0000:01:00.0"

static char sysfs_root[] = "/tmp/made_up_sysfs.XXXXXX";
static const struct tree made_up_sysfs = {.root = sysfs_root};

/* Makes the folders above `path`, and returns it in full. */
static inline const char *make_place(const char *path)
{
    static char full[PATH_MAX];

    snprintf(full, sizeof(full), "%s/%s", sysfs_root, path);
    for (char *slash = full + sizeof(sysfs_root); (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        mkdir(full, 0755);
    }
    return full;
}

static inline void put_file(const char *path, const char *text)
{
    FILE *file = fopen(make_place(path), "w");

    if (!file || fputs(text, file) < 0 || fclose(file) != 0)
        abort();
}

static inline void put_link(const char *path, const char *target)
{
    if (symlink(target, make_place(path)) < 0)
        abort();
}

static inline int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int type,
                               UNUSED struct FTW *walk)
{
    return remove(path);
}

static inline void remove_sysfs(void)
{
    nftw(sysfs_root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

/* The second adapter has lost its RDMA device. */
static inline void make_sysfs(void)
{
    text_copy(strchr(sysfs_root, '.'), sizeof(".XXXXXX"), ".XXXXXX");
    if (!mkdtemp(sysfs_root))
        abort();
    put_file("bus/pci/devices/" ADAPTER "/infiniband/mlx5_0/node_type", "1: CA");
    put_file("bus/pci/devices/" OTHER_ADAPTER "/class", "0x020700");
    put_file("bus/pci/devices/" PLAIN_CARD "/class", "0x020000");
    put_file("bus/pci/devices/" PLAIN_CARD "/vendor", "0x8086");
    atexit(remove_sysfs);
}
