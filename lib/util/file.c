#include "lib/util/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "lib/sysfs/tree.h"

#define UNFINISHED ".unfinished-"

int write_fully(int fd, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(fd, (const char *)data + done, size - done);

        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            return -errno;
    }
    return 0;
}

int replace_file(const char *path, const void *data, size_t size, mode_t mode)
{
    char temporary[PATH_MAX];
    struct stat old;

    /* A rename would put a plain file in the place of /dev/null or a pipe. */
    if (stat(path, &old) == 0 && !S_ISREG(old.st_mode))
        return S_ISDIR(old.st_mode) ? -EISDIR : -EINVAL;
    /* The suffix keeps readers of *.prom away from the unfinished file. */
    if (snprintf(temporary, sizeof(temporary), "%s" UNFINISHED "XXXXXX", path) >= (int)sizeof(temporary))
        return -ENAMETOOLONG;
    AUTO_CLOSE int fd = mkostemp(temporary, O_CLOEXEC);
    if (fd < 0)
        return -errno;

    int r = write_fully(fd, data, size);
    if (r == 0 && (fchmod(fd, mode) < 0 || fsync(fd) < 0 || rename(temporary, path) < 0))
        r = -errno;
    if (r < 0)
        unlink(temporary);
    return r;
}

void remove_unfinished(const char *path)
{
    CLEANUP(names_done) struct names names = {0};
    AUTO_FREE char *folder = strndup(path, (size_t)(basename(path) - path));
    const struct tree tree = {.root = folder && !*folder ? "." : folder};
    char prefix[NAME_MAX + 1], stray[PATH_MAX];

    snprintf(prefix, sizeof(prefix), "%s" UNFINISHED, basename(path));
    (void)tree_list(&tree, &names, ".");
    FOREACH_N (name, names.items, names.count)
        if (starts_with(*name, prefix) && snprintf(stray, sizeof(stray), "%s/%s", tree.root, *name) < PATH_MAX)
            unlink(stray);
}

int read_file(const char *path, struct buffer *contents, size_t limit)
{
    const struct tree start = {.root = *path == '/' ? "" : "."};

    return tree_read_file(&start, contents, limit, "%s", path);
}
