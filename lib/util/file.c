#include "lib/util/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "lib/util/text.h"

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
    AUTO_FREE char *parent = strndup(path, (size_t)(basename(path) - path));
    DIR *folder = parent ? opendir(*parent ? parent : ".") : NULL;
    char prefix[NAME_MAX + 1];

    if (!folder)
        return;
    snprintf(prefix, sizeof(prefix), "%s" UNFINISHED, basename(path));
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (starts_with(entry->d_name, prefix))
            unlinkat(dirfd(folder), entry->d_name, 0);
    closedir(folder);
}

int read_file(const char *path, struct buffer *contents, size_t limit)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

    contents->size = 0;
    return fd < 0 ? -errno : buffer_read(contents, fd, limit);
}
