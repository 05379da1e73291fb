/*
 * A file tree that collectors read: sysfs, procfs or the root. Paths are relative to it and given as printf formats.
 * Every file access of a collector goes through here or lib/sysfs/folder.h, so that a recording stays apart from the
 * live machine and a snapshot sees it all.
 */
#pragma once

#include <limits.h>
#include <sys/stat.h>

#include "lib/util/text.h"

/* No sysfs value that we use comes near this. Longer ones are refused with -EFBIG. */
#define VALUE_SIZE 512
#define MAX_FOLDER_ENTRIES 65536

struct tree;

/* What was learnt about a path. Of one that is missing, nothing is told. */
struct sighting {
    enum sighting_kind {
        SAW_CONTENTS,
        SAW_ERROR,    /* it could not be opened or read */
        SAW_PRESENCE, /* of what it leads to */
        SAW_NAME,     /* in a listing, or as a link that was not followed */
    } kind;
    const char *path, *contents;
    size_t size;
    int error;
};

/* Called from any thread. */
typedef void tree_observer(const struct tree *tree, const struct sighting *sighting);

struct tree {
    const char *root; /* NULL: there is no such tree, and every path is missing */
    tree_observer *observe;
    void *observer_data;
};

/* The value of a small file, trimmed. -ENODATA if that leaves nothing. */
int tree_read(const struct tree *tree, char value[static VALUE_SIZE], const char *format, ...) PRINTF_LIKE(3);
int tree_read_u64(const struct tree *tree, uint64_t *ret, const char *format, ...) PRINTF_LIKE(3);
/* Replaces the buffer's contents with a whole file of at most `limit` bytes. */
int tree_read_file(const struct tree *tree, struct buffer *contents, size_t limit, const char *format, ...)
    PRINTF_LIKE(4);
/* Appends a folder's entries to `names` and sorts them. */
int tree_list(const struct tree *tree, struct names *names, const char *format, ...) PRINTF_LIKE(3);
/* Where a symbolic link points, unresolved; basename() of it names a driver or a PCI function. */
int tree_read_link(const struct tree *tree, char target[static PATH_MAX], const char *format, ...) PRINTF_LIKE(3);
/* A path with all links followed, again relative to the tree. -EXDEV if it leads outside. */
int tree_resolve(const struct tree *tree, char resolved[static PATH_MAX], const char *format, ...) PRINTF_LIKE(3);
int tree_stat(const struct tree *tree, struct stat *ret, const char *format, ...) PRINTF_LIKE(3);
bool tree_has(const struct tree *tree, const char *format, ...) PRINTF_LIKE(2);

/* The parts of the above that lib/sysfs/folder.c builds on. */
int tree_open(const struct tree *tree, const char *path, int flags);
int tree_read_open(const struct tree *tree, int fd, const char *path, char value[static VALUE_SIZE]);
