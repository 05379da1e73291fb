#include "daemon/snapshot/copy.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "lib/util/file.h"

/* As many as the kernel follows for one path. */
#define MOST_LINKS 40

int tree_copy_init(struct tree_copy *copy, const struct host *host, int folder)
{
    static const struct tree everything = {.root = "/"};

    /* The first that holds a path gets it. Only a link can lead to the last. */
    *copy = (struct tree_copy){folder,
                               {{&host->sys, .place = "/sys"},
                                {&host->proc, .place = "/proc"},
                                {&host->root, .place = ""},
                                {&everything, .place = "/outside"}}};
    FOREACH (copied, copy->trees) {
        const char *root = copied->tree->root;
        char *source = copied->source = root ? realpath(root, NULL) : NULL;

        if (root && !source && errno != ENOENT)
            return -errno;
        if (source && equal(source, "/"))
            *source = '\0';
    }
    /* It is what a replay is pointed at, even if nothing was read there. */
    return mkdirat(folder, "sys", 0755) < 0 ? -errno : 0;
}

void tree_copy_done(struct tree_copy *copy)
{
    FOREACH (tree, copy->trees)
        free(TAKE(tree->source));
}

static bool is_within(const char *path, const char *folder)
{
    return starts_with(path, folder) && (path[strlen(folder)] == '/' || path[strlen(folder)] == '\0');
}

/* Where in the folder a source belongs. Such places begin with a slash, apart from "" for the folder itself. */
static int find_place(const struct tree_copy *copy, const char *source, char place[static PATH_MAX])
{
    FOREACH (tree, copy->trees)
        if (tree->source && is_within(source, tree->source))
            return snprintf(place, PATH_MAX, "%s%s", tree->place, source + strlen(tree->source)) < PATH_MAX
                       ? 0
                       : -ENAMETOOLONG;
    return -EINVAL;
}

static void drop_last_name(char *path)
{
    char *slash = strrchr(path, '/');

    *(slash ? slash : path) = '\0';
}

/* Makes the folders above a place, and opens the innermost. */
static int open_parent(const struct tree_copy *copy, const char *place)
{
    char path[PATH_MAX];
    int fd = fcntl(copy->folder, F_DUPFD_CLOEXEC, 0);

    text_copy(path, sizeof(path), place);
    drop_last_name(path);
    for (char *rest = path, *name; fd >= 0 && (name = strsep(&rest, "/"));) {
        if (!*name)
            continue;

        AUTO_CLOSE int outer = fd;
        if (mkdirat(outer, name, 0755) < 0 && errno != EEXIST)
            return -errno;
        fd = openat(outer, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    }
    return fd < 0 ? -errno : fd;
}

static int unless_present(int result)
{
    return result >= 0 || errno == EEXIST ? 0 : -errno;
}

static int make_folder(const struct tree_copy *copy, const char *place)
{
    if (!*place)
        return 0;

    AUTO_CLOSE int parent = open_parent(copy, place);
    return parent < 0 ? parent : unless_present(mkdirat(parent, basename(place), 0755));
}

static int make_file(const struct tree_copy *copy, const char *place, const char *contents, size_t size)
{
    AUTO_CLOSE int parent = open_parent(copy, place);

    if (parent < 0)
        return parent;
    AUTO_CLOSE int fd = openat(parent, basename(place), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    return fd < 0 ? unless_present(fd) : write_fully(fd, contents, size);
}

/* The link's text always ends in the target's name, which is often all that is read from it. */
static int make_link(const struct tree_copy *copy, const char *link_source, const char *target_source)
{
    CLEANUP(buffer_done) struct buffer text = {0};
    char link[PATH_MAX], target[PATH_MAX], shared[PATH_MAX];
    int r = find_place(copy, link_source, link);

    if (r < 0 || (r = find_place(copy, target_source, target)) < 0)
        return r;
    text_copy(shared, sizeof(shared), link);
    for (drop_last_name(shared); *shared && (!is_within(target, shared) || equal(target, shared));
         drop_last_name(shared))
        buffer_add_text(&text, "../");
    buffer_add_text(&text, *target ? target + strlen(shared) + 1 : ".");

    AUTO_CLOSE int parent = text.failed ? -ENOMEM : open_parent(copy, link);
    return parent < 0 ? parent : unless_present(symlinkat(buffer_text(&text), parent, basename(link)));
}

/* A path is followed name by name as the kernel would, so that each link on the way can be copied. */
struct walk {
    const struct tree_copy *copy;
    char at[PATH_MAX]; /* only its last name can be a link */
    unsigned links;
};

static int walk_along(struct walk *walk, const char *path);

/* Copies the link at hand and moves to its target. Returns 1 if it did, and 0 if there is no link. */
/* NOLINTNEXTLINE(misc-no-recursion): at most MOST_LINKS deep. */
static int cross_link(struct walk *walk)
{
    char link[PATH_MAX], text[PATH_MAX];
    ssize_t length = readlink(walk->at, text, sizeof(text) - 1);

    if (length < 0)
        return 0;
    if (++walk->links > MOST_LINKS)
        return -ELOOP;
    text[length] = '\0';
    text_copy(link, sizeof(link), walk->at);
    drop_last_name(walk->at);

    int r = walk_along(walk, text);
    if (r == 0)
        r = make_link(walk->copy, link, walk->at);
    return r < 0 ? r : 1;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static int cross_links(struct walk *walk)
{
    int r;

    while ((r = cross_link(walk)) > 0)
        ;
    return r;
}

/* Stops at the last name, even if that is a link. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static int walk_along(struct walk *walk, const char *path)
{
    if (*path == '/')
        walk->at[0] = '\0';
    for (size_t length; *(path += strspn(path, "/")); path += length) {
        int r = cross_links(walk);
        size_t used = strlen(walk->at);

        length = strcspn(path, "/");
        if (r < 0)
            return r;
        if (used + 1 + length >= PATH_MAX)
            return -ENAMETOOLONG;
        if (length == 2 && starts_with(path, ".."))
            drop_last_name(walk->at);
        else if (length > 1 || *path != '.')
            snprintf(walk->at + used, PATH_MAX - used, "/%.*s", (int)length, path);
    }
    return 0;
}

int tree_copy_add(const struct tree_copy *copy, const struct tree *tree, const struct sighting *sighting)
{
    struct walk walk = {.copy = copy};
    char place[PATH_MAX];
    struct stat status;

    FOREACH (copied, copy->trees)
        if (copied->tree == tree && copied->source)
            text_copy(walk.at, sizeof(walk.at), copied->source);

    int r = walk_along(&walk, sighting->path);
    if (r == 0)
        r = sighting->kind == SAW_NAME ? cross_link(&walk) : cross_links(&walk);
    /* A ring of links has now been copied whole. */
    if (r < 0 || (r = find_place(copy, walk.at, place)) < 0)
        return r == -ELOOP ? 0 : r;

    bool is_folder = lstat(walk.at, &status) == 0 && S_ISDIR(status.st_mode);
    switch (sighting->kind) {
    case SAW_CONTENTS:
        return make_file(copy, place, sighting->contents, sighting->size);
    case SAW_ERROR:
        /* Reading a folder fails too. Collectors take what is unsupported for missing. */
        return sighting->error == -EOPNOTSUPP ? 0 : make_folder(copy, place);
    case SAW_PRESENCE:
        return is_folder ? make_folder(copy, place) : make_file(copy, place, NULL, 0);
    default:
        return is_folder ? make_folder(copy, place) : 0;
    }
}

int tree_copy_add_own(const struct tree_copy *copy, const char *name, const struct buffer *contents)
{
    return contents->failed ? -ENOMEM : make_file(copy, name, contents->data, contents->size);
}
