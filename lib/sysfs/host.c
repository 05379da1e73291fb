#include "lib/sysfs/host.h"

#include <elf.h>
#include <errno.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/vfs.h>

#include "lib/util/table.h"

static int find_recorded_trees(struct host *host)
{
    AUTO_FREE char *path = realpath(host->sys.root, NULL);

    if (!path)
        return -errno;
    /* The parent of a plain /sys is the live root. */
    if (!ends_with(path, "/sys") || equal(path, "/sys"))
        return 0;
    path[strlen(path) - strlen("/sys")] = '\0';
    if (asprintf(&host->recorded_proc, "%s/proc", path) < 0) {
        host->recorded_proc = NULL;
        return -ENOMEM;
    }
    host->recorded_root = TAKE(path);
    return 0;
}

int host_init(struct host *host, const char *sysfs, const char *procfs, const char *rootfs)
{
    struct statfs filesystem;
    struct stat status;

    *host = (struct host){.sys.root = sysfs};
    if (stat(sysfs, &status) < 0 || statfs(sysfs, &filesystem) < 0)
        return -errno;
    if (!S_ISDIR(status.st_mode))
        return -ENOTDIR;
    host->live = host->mounted = filesystem.f_type == SYSFS_MAGIC;

    int r = host->live ? 0 : find_recorded_trees(host);
    host->proc.root = procfs ? procfs : host->live ? "/proc" : host->recorded_proc;
    host->root.root = rootfs ? rootfs : host->live ? "/" : host->recorded_root;
    return r;
}

void host_done(struct host *host)
{
    free(TAKE(host->recorded_root));
    free(TAKE(host->recorded_proc));
}

bool host_wants_device(const struct host *host, const char *name)
{
    return (!host->include || regexec(host->include, name, 0, NULL, 0) == 0) &&
           (!host->exclude || regexec(host->exclude, name, 0, NULL, 0) != 0);
}

int host_list_devices(const struct host *host, struct names *names)
{
    CLEANUP(names_done) struct names all = {0};
    int r = tree_list(&host->sys, &all, DEVICE_CLASS);

    FOREACH_N (name, all.items, all.count)
        if (r == 0 && host_wants_device(host, *name))
            r = names_add(names, *name);
    return r == -ENOENT ? 0 : r;
}

uint64_t host_page_size(const struct host *host)
{
    const uint64_t least = 4096, most = 1 << 20;
    CLEANUP(buffer_done) struct buffer vector = {0};

    if (host->live)
        return (uint64_t)sysconf(_SC_PAGESIZE);
    /* What the kernel told the program that made the recording. */
    if (tree_read_file(&host->proc, &vector, 4096, "self/auxv") == 0)
        FOREACH_N (entry, BUFFER_ITEMS(&vector, Elf64_auxv_t), BUFFER_COUNT(&vector, Elf64_auxv_t))
            if (entry->a_type == AT_PAGESZ && entry->a_un.a_val >= least && entry->a_un.a_val <= most)
                return entry->a_un.a_val;
    return least;
}

int host_read_memory(const struct host *host, uint64_t *ret)
{
    CLEANUP(buffer_done) struct buffer text = {0};
    uint64_t kibibytes = 0;
    int r = tree_read_file(&host->proc, &text, 65536, "meminfo");

    if (r == 0)
        r = table_find_number(buffer_text(&text), "MemTotal:", &kibibytes);
    if (r < 0)
        return r;
    if (kibibytes > UINT64_MAX / 1024)
        return -ERANGE;
    *ret = kibibytes * 1024;
    return 0;
}
