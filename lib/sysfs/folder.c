#include "lib/sysfs/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>

#include "lib/util/clock.h"

static atomic_long spare_descriptors;

void folder_set_descriptor_budget(size_t count)
{
    atomic_store(&spare_descriptors, (long)count);
}

static bool claim_descriptor(void)
{
    if (atomic_fetch_sub(&spare_descriptors, 1) > 0)
        return true;
    atomic_fetch_add(&spare_descriptors, 1);
    return false;
}

static void release_descriptor(int *fd)
{
    if (*fd >= 0)
        atomic_fetch_add(&spare_descriptors, 1);
    close_descriptor(fd);
}

static char *join(const char *folder, const char *name)
{
    char *path;

    return asprintf(&path, "%s/%s", folder, name) < 0 ? NULL : path;
}

int folder_init(struct folder *folder, const struct tree *tree, const struct rounds *rounds, const char *path)
{
    *folder = (struct folder){.tree = tree, .rounds = rounds, .path = strdup(path), .fd = -1};
    if (!folder->path)
        return -ENOMEM;
    folder->name = basename(folder->path);
    return 0;
}

int folder_init_child(struct folder *folder, struct folder *parent, const char *name)
{
    AUTO_FREE char *path = join(parent->path, name);
    int r = path ? folder_init(folder, parent->tree, parent->rounds, path) : -ENOMEM;

    folder->parent = parent;
    return r;
}

static void forget_listing(struct folder *folder)
{
    FOREACH_N (entry, folder->entries, folder->count) {
        release_descriptor(&entry->fd);
        free(entry->path);
    }
    free(TAKE(folder->entries));
    folder->count = 0;
    folder->settled = false;
    release_descriptor(&folder->fd);
}

void folder_done(struct folder *folder)
{
    if (folder->path)
        forget_listing(folder);
    free(TAKE(folder->path));
}

static int compare_entries(const void *a, const void *b)
{
    return strcmp(((const struct folder_entry *)a)->name, ((const struct folder_entry *)b)->name);
}

static struct folder_entry *find(const struct folder *folder, const char *name)
{
    const struct folder_entry key = {.name = name};

    return folder->count ? bsearch(&key, folder->entries, folder->count, sizeof(key), compare_entries) : NULL;
}

static int stat_folder(const struct folder *folder, struct stat *ret)
{
    if (folder->fd < 0)
        return tree_stat(folder->tree, ret, "%s", folder->path);
    return fstat(folder->fd, ret) < 0 ? -errno : 0;
}

/* Fills an empty folder, keeping the failures that `old` knew of. */
static int list(struct folder *folder, const struct folder *old)
{
    CLEANUP(names_done) struct names names = {0};
    struct stat status;

    int fd = tree_open(folder->tree, folder->path, O_DIRECTORY);
    if (fd >= 0 && claim_descriptor())
        folder->fd = fd;
    else
        close_descriptor(&fd);

    int r = stat_folder(folder, &status);
    if (r == 0)
        r = tree_list(folder->tree, &names, "%s", folder->path);
    if (r < 0)
        return r;
    folder->entries = calloc(names.count + 1, sizeof(*folder->entries));
    if (!folder->entries)
        return -ENOMEM;
    FOREACH_N (name, names.items, names.count) {
        const struct folder_entry *known = find(old, *name);
        char *path = join(folder->path, *name);

        if (!path)
            return -ENOMEM;
        folder->entries[folder->count++] = (struct folder_entry){
            .name = basename(path),
            .path = path,
            .fd = -1,
            .backoff = known ? known->backoff : (struct backoff){0},
        };
    }
    qsort(folder->entries, folder->count, sizeof(*folder->entries), compare_entries);

    /* A young folder may still be filling: sysfs adds files without a new time, and file times are coarse. */
    time_t age = (time_t)(clock_read(CLOCK_REALTIME) / SECOND) - status.st_ctim.tv_sec;
    folder->changed = status.st_ctim;
    folder->settled = age > 1 || age < 0;
    return 0;
}

static bool is_current(const struct folder *folder)
{
    struct stat status;

    if (!folder->settled || (folder->parent && folder->parent->generation != folder->parent_generation))
        return false;
    return stat_folder(folder, &status) == 0 && status.st_ctim.tv_sec == folder->changed.tv_sec &&
           status.st_ctim.tv_nsec == folder->changed.tv_nsec;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the folder lies below its device. */
int folder_update(struct folder *folder)
{
    struct folder *parent = folder->parent;
    int r = 0;

    if (folder->checked_round == folder->rounds->current)
        return folder->error;
    folder->checked_round = folder->rounds->current;

    if (parent && (r = folder_update(parent)) == 0 && !find(parent, folder->name))
        r = -ENOENT;
    if (r == 0 && is_current(folder))
        return folder->error = 0;

    struct folder old = *folder;
    folder->entries = NULL;
    folder->count = folder->last_asked = 0;
    folder->fd = -1;
    folder->settled = false;
    if (r == 0)
        r = list(folder, &old);
    if (r < 0)
        forget_listing(folder);
    if (r == 0 || old.entries)
        folder->generation++;
    folder->parent_generation = parent ? parent->generation : 0;
    forget_listing(&old);
    return folder->error = shortage_note(r);
}

bool folder_has(struct folder *folder, const char *name)
{
    const struct folder_entry *entry = folder_update(folder) == 0 ? find(folder, name) : NULL;

    /* That it is there can matter, so a snapshot must hear of it even if it is never read. */
    if (entry && folder->tree->observe)
        (void)tree_has(folder->tree, "%s", entry->path);
    return entry;
}

static int read_entry(struct folder *folder, struct folder_entry *entry, char value[static VALUE_SIZE])
{
    int r = backoff_check(&entry->backoff, folder->rounds);

    if (r < 0)
        return r;
    int fd = entry->fd >= 0 ? entry->fd : tree_open(folder->tree, entry->path, 0);
    if (fd < 0)
        return fd;
    if (entry->fd < 0 && claim_descriptor())
        entry->fd = fd;

    r = tree_read_open(folder->tree, fd, entry->path, value);
    if (entry->fd < 0)
        close(fd);
    else if (r == -ENODEV) /* The descriptor of a removed file stays dead even if the name returns. */
        release_descriptor(&entry->fd);
    /* Only the driver's refusals are worth avoiding; a bad value was read without harm. */
    backoff_record(&entry->backoff, folder->rounds, r == -ENODATA || r == -EFBIG ? 0 : r, LONGEST_BACKOFF);
    return r;
}

/* Every poll asks for the same names in the same order, which mostly spares the search. */
static int look_up(struct folder *folder, const char *name, struct folder_entry **ret)
{
    int r = folder_update(folder);

    if (r < 0 || folder->count == 0)
        return r < 0 ? r : -ENOENT;

    struct folder_entry *last = &folder->entries[folder->last_asked], *entry = &folder->entries[last->successor];
    if (!equal(entry->name, name) && !(entry = find(folder, name)))
        return -ENOENT;
    folder->last_asked = last->successor = (uint32_t)(entry - folder->entries);
    *ret = entry;
    return 0;
}

int folder_read(struct folder *folder, const char *name, char value[static VALUE_SIZE])
{
    struct folder_entry *entry = NULL;
    int r = look_up(folder, name, &entry);

    value[0] = '\0';
    return r < 0 ? r : read_entry(folder, entry, value);
}

int folder_entry_read_u64(struct folder *folder, struct folder_entry *entry, uint64_t *ret)
{
    if (entry->number_round != folder->rounds->current) {
        char value[VALUE_SIZE];
        int r = read_entry(folder, entry, value);

        if (r == 0)
            r = starts_with(value, "N/A") ? -EOPNOTSUPP : text_to_u64(value, &entry->number);
        entry->number_error = r;
        entry->number_round = folder->rounds->current;
    }
    if (entry->number_error == 0)
        *ret = entry->number;
    return entry->number_error;
}

int folder_read_u64(struct folder *folder, const char *name, uint64_t *ret)
{
    struct folder_entry *entry = NULL;
    int r = look_up(folder, name, &entry);

    return r < 0 ? r : folder_entry_read_u64(folder, entry, ret);
}
