#include "lib/host.h"

#include <errno.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/vfs.h>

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
