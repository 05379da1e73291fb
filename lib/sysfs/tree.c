#include "lib/sysfs/tree.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>

#include "lib/util/shortage.h"

struct place {
    char full[PATH_MAX];
    const char *relative;
    int error;
};

__attribute__((format(printf, 3, 0))) static void locate(struct place *place, const struct tree *tree,
                                                         const char *format, va_list arguments)
{
    size_t prefix = tree->root ? strlen(tree->root) + 1 : 0;

    place->error = tree->root ? -ENAMETOOLONG : -ENOENT;
    if (!tree->root || prefix >= PATH_MAX)
        return;
    memcpy(place->full, tree->root, prefix);
    place->full[prefix - 1] = '/';
    place->relative = place->full + prefix;
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): it loses sight of the va_start in LOCATE(). */
    if ((size_t)vsnprintf(place->full + prefix, PATH_MAX - prefix, format, arguments) < PATH_MAX - prefix)
        place->error = 0;
}

/* Declares `place` from the enclosing function's `tree`, `format` and variable arguments. */
#define LOCATE()                                                                                                       \
    struct place place;                                                                                                \
    va_list arguments;                                                                                                 \
    va_start(arguments, format);                                                                                       \
    locate(&place, tree, format, arguments);                                                                           \
    va_end(arguments)

static void tell(const struct tree *tree, const struct sighting *sighting)
{
    if (tree->observe)
        tree->observe(tree, sighting);
}

/* Returns the error. */
static int tell_error(const struct tree *tree, const char *path, int error)
{
    if (error != -ENOENT && error != -ENOTDIR)
        tell(tree, &(struct sighting){SAW_ERROR, path, .error = error});
    return error;
}

static int open_place(const struct tree *tree, const struct place *place, int flags)
{
    if (place->error)
        return place->error;
    int fd = open(place->full, O_RDONLY | O_CLOEXEC | O_NOCTTY | flags);
    return fd < 0 ? tell_error(tree, place->relative, shortage_note(-errno)) : fd;
}

PRINTF_LIKE(3) static int open_formatted(const struct tree *tree, int flags, const char *format, ...)
{
    LOCATE();
    return open_place(tree, &place, flags);
}

int tree_open(const struct tree *tree, const char *path, int flags)
{
    return open_formatted(tree, flags, "%s", path);
}

int tree_read_open(const struct tree *tree, int fd, const char *path, char value[static VALUE_SIZE])
{
    /* At offset 0 sysfs asks the driver again, so a kept descriptor gives a fresh value. */
    ssize_t size = pread(fd, value, VALUE_SIZE, 0);
    int error = size < 0 ? -errno : size == VALUE_SIZE ? -EFBIG : 0;

    if (error) {
        value[0] = '\0';
        return tell_error(tree, path, error);
    }
    tell(tree, &(struct sighting){SAW_CONTENTS, path, value, (size_t)size});
    size_t length = text_trim(value, (size_t)size);
    /* Text after a NUL would go unseen, and "12\0" "34" would pass for 12. */
    for (char *nul; (nul = memchr(value, '\0', length));)
        *nul = '?';
    return length > 0 ? 0 : -ENODATA;
}

static int read_place(const struct tree *tree, const struct place *place, char value[static VALUE_SIZE])
{
    AUTO_CLOSE int fd = open_place(tree, place, 0);

    value[0] = '\0';
    return fd < 0 ? fd : tree_read_open(tree, fd, place->relative, value);
}

int tree_read(const struct tree *tree, char value[static VALUE_SIZE], const char *format, ...)
{
    LOCATE();
    return read_place(tree, &place, value);
}

int tree_read_u64(const struct tree *tree, uint64_t *ret, const char *format, ...)
{
    char value[VALUE_SIZE];

    LOCATE();
    int r = read_place(tree, &place, value);
    return r < 0 ? r : text_to_u64(value, ret);
}

int tree_read_file(const struct tree *tree, struct buffer *contents, size_t limit, const char *format, ...)
{
    LOCATE();
    AUTO_CLOSE int fd = open_place(tree, &place, 0);
    contents->size = 0;
    if (fd < 0)
        return fd;

    int r = buffer_read(contents, fd, limit);
    if (r < 0)
        return tell_error(tree, place.relative, r);
    tell(tree, &(struct sighting){SAW_CONTENTS, place.relative, contents->data, contents->size});
    return 0;
}

static void tell_entry(const struct tree *tree, const char *folder, const char *name)
{
    char path[PATH_MAX];

    if (tree->observe && snprintf(path, sizeof(path), "%s/%s", folder, name) < PATH_MAX)
        tell(tree, &(struct sighting){SAW_NAME, path});
}

int tree_list(const struct tree *tree, struct names *names, const char *format, ...)
{
    LOCATE();
    if (place.error)
        return place.error;
    DIR *folder = opendir(place.full);
    if (!folder)
        return tell_error(tree, place.relative, shortage_note(-errno));

    int r = 0;
    tell(tree, &(struct sighting){SAW_PRESENCE, place.relative});
    for (struct dirent *entry; r == 0 && (entry = readdir(folder));)
        if (!equal(entry->d_name, ".") && !equal(entry->d_name, "..")) {
            r = names->count < MAX_FOLDER_ENTRIES ? names_add(names, entry->d_name) : -E2BIG;
            tell_entry(tree, place.relative, entry->d_name);
        }
    closedir(folder);
    names_sort(names);
    return r;
}

int tree_read_link(const struct tree *tree, char target[static PATH_MAX], const char *format, ...)
{
    LOCATE();
    target[0] = '\0';
    if (place.error)
        return place.error;
    ssize_t length = readlink(place.full, target, PATH_MAX - 1);
    if (length < 0)
        return shortage_note(-errno);
    target[length] = '\0';
    tell(tree, &(struct sighting){SAW_NAME, place.relative});
    return 0;
}

int tree_resolve(const struct tree *tree, char resolved[static PATH_MAX], const char *format, ...)
{
    char root[PATH_MAX], full[PATH_MAX];

    LOCATE();
    resolved[0] = '\0';
    if (place.error)
        return place.error;
    if (!realpath(tree->root, root) || !realpath(place.full, full))
        return shortage_note(-errno);
    tell(tree, &(struct sighting){SAW_PRESENCE, place.relative});
    size_t prefix = equal(root, "/") ? 0 : strlen(root);
    if (strncmp(full, root, prefix) != 0 || full[prefix] != '/')
        return -EXDEV;
    text_copy(resolved, PATH_MAX, full + prefix + 1);
    return 0;
}

static int stat_place(const struct tree *tree, const struct place *place, struct stat *ret)
{
    if (place->error)
        return place->error;
    if (stat(place->full, ret) < 0)
        return shortage_note(-errno);
    tell(tree, &(struct sighting){SAW_PRESENCE, place->relative});
    return 0;
}

int tree_stat(const struct tree *tree, struct stat *ret, const char *format, ...)
{
    LOCATE();
    return stat_place(tree, &place, ret);
}

bool tree_has(const struct tree *tree, const char *format, ...)
{
    struct stat status;

    LOCATE();
    return stat_place(tree, &place, &status) == 0;
}
