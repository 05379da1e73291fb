#include "daemon/totals/files.h"

#include <errno.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <stdio.h>
#include <sys/file.h>

#include "lib/metrics/totals.h"
#include "lib/util/file.h"
#include "lib/util/log.h"

#define MAGIC "hcatotal"

static const char *const names[TOTALS_FILES] = {"totals.0", "totals.1"};

/* In the machine's byte order. Every version starts with the first two. */
struct header {
    char magic[sizeof(MAGIC) - 1];
    uint32_t version;
    uint32_t checksum; /* CRC-32 of the rest, and of the `size` bytes that follow */
    uint64_t boot, sequence, size;
};

static uint32_t checksum(const char *file, size_t size)
{
    const size_t skipped = offsetof(struct header, boot);

    return libdeflate_crc32(0, file + skipped, sizeof(struct header) + size - skipped);
}

void totals_files_init(struct totals_files *files, const char *directory, const struct host *host)
{
    char boot_id[VALUE_SIZE];

    *files = (struct totals_files){.lock = -1, .fds = {-1, -1}, .saved_changes = UINT64_MAX};
    if (directory && tree_read(&host->proc, boot_id, "sys/kernel/random/boot_id") == 0) {
        files->directory = directory;
        files->boot = total_key_with(0, boot_id);
    }
}

void totals_files_done(struct totals_files *files)
{
    FOREACH (fd, files->fds)
        close_descriptor(fd);
    close_descriptor(&files->lock);
}

static int make_path(const struct totals_files *files, const char *name, char path[static PATH_MAX])
{
    return snprintf(path, PATH_MAX, "%s/%s", files->directory, name) < PATH_MAX ? 0 : -ENAMETOOLONG;
}

/* -ENOENT too for a file of another boot. */
static int read_one(const struct totals_files *files, size_t number, struct header *header, struct buffer *contents)
{
    char path[PATH_MAX];
    struct stat status;
    int r = make_path(files, names[number], path);

    if (r < 0)
        return r;
    /* Opening a pipe would wait for good. */
    r = stat(path, &status) < 0   ? -errno
        : S_ISREG(status.st_mode) ? read_file(path, contents, MAX_TOTALS_FILE_SIZE)
                                  : -EBADMSG;
    if (r < 0)
        return r == -ENOTDIR ? -ENOENT : r;
    /* A crash of the machine can leave a new file empty. */
    if (contents->size < sizeof(*header))
        return contents->size == 0 ? -ENOENT : -EBADMSG;

    memcpy(header, contents->data, sizeof(*header));
    if (memcmp(header->magic, MAGIC, sizeof(header->magic)) != 0)
        return -EBADMSG;
    if (header->version != TOTALS_VERSION)
        return -EPROTONOSUPPORT;
    if (header->boot != files->boot)
        return -ENOENT;

    bool is_whole = header->size <= contents->size - sizeof(*header) && header->sequence % TOTALS_FILES == number &&
                    header->checksum == checksum(contents->data, header->size);
    return is_whole ? 0 : -EBADMSG;
}

int totals_files_read(struct totals_files *files, struct buffer *ret)
{
    CLEANUP(buffer_done) struct buffer contents = {0};
    bool found = false;
    int error = 0;

    for (size_t number = 0; files->directory && number < TOTALS_FILES; number++) {
        struct header header = {0};
        int r = read_one(files, number, &header, &contents);

        if (r < 0 && r != -ENOENT)
            error = r;
        if (r < 0 || (found && header.sequence < files->sequence))
            continue;
        found = true;
        files->sequence = header.sequence;
        ret->size = 0;
        if (!buffer_add(ret, contents.data + sizeof(header), header.size))
            return -ENOMEM;
    }
    return found ? 0 : error;
}

static bool is_unlinked(int fd)
{
    struct stat status;

    return fd >= 0 && (fstat(fd, &status) < 0 || status.st_nlink == 0);
}

int totals_files_lock(struct totals_files *files)
{
    char path[PATH_MAX];
    struct stat folder;

    if (files->lock >= 0)
        return 0;

    int r = make_path(files, "totals.lock", path);
    if (r < 0 || stat(files->directory, &folder) < 0)
        return r < 0 ? r : -errno;

    /* Whoever can open it can hold it, so others may not even read it. Root must not shut the daemon's user out. */
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_EXCL, 0600);
    if (fd >= 0 && geteuid() == 0 && folder.st_uid != 0 && fchown(fd, folder.st_uid, folder.st_gid) < 0)
        log_debug("cannot give %s to the folder's owner", path);
    if (fd < 0 && errno == EEXIST)
        fd = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    r = fd < 0 || flock(fd, LOCK_EX | LOCK_NB) < 0 ? -errno : 0;
    if (r < 0)
        close_descriptor(&fd);
    files->lock = fd;
    return r;
}

/* Always a new file, since the one that is there may be another user's, or a link. */
static int create(struct totals_files *files, size_t number)
{
    char path[PATH_MAX];
    int r = make_path(files, names[number], path);

    if (r < 0)
        return r;
    unlink(path);
    files->sizes[number] = 0;
    files->fds[number] = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    /* Readable by all whatever the umask, for `check` and `dump`. */
    return files->fds[number] < 0 || fchmod(files->fds[number], 0644) < 0 ? -errno : 0;
}

static int overwrite(struct totals_files *files, size_t number, const struct buffer *contents)
{
    int r = files->fds[number] < 0 ? create(files, number) : 0;
    int fd = files->fds[number];

    if (r == 0)
        r = lseek(fd, 0, SEEK_SET) < 0 ? -errno : write_fully(fd, contents->data, contents->size);
    if (r == 0 && contents->size < files->sizes[number] && ftruncate(fd, (off_t)contents->size) < 0)
        r = -errno;
    if (r == 0)
        files->sizes[number] = contents->size;
    return r;
}

/* It keeps up with the clock, and so passes what an earlier holder of the lock wrote after our load. */
static uint64_t next_sequence(const struct totals_files *files)
{
    uint64_t next = files->sequence + 1, now = monotonic_now();

    return now > next ? next + (now - next) / TOTALS_FILES * TOTALS_FILES : next;
}

int totals_files_save(struct totals_files *files)
{
    CLEANUP(buffer_done) struct buffer contents = {0};
    struct header header = {.version = TOTALS_VERSION, .boot = files->boot, .sequence = next_sequence(files)};
    const size_t number = header.sequence % TOTALS_FILES;

    /* Someone has emptied the folder. */
    if (is_unlinked(files->fds[number]))
        totals_files_done(files);

    int r = totals_files_lock(files);
    if (r < 0)
        return r;
    buffer_add(&contents, &header, sizeof(header));
    uint64_t changes = totals_encode(&contents);
    if (contents.failed || contents.size > MAX_TOTALS_FILE_SIZE)
        return contents.failed ? -ENOMEM : -EFBIG;

    memcpy(header.magic, MAGIC, sizeof(header.magic));
    header.size = contents.size - sizeof(header);
    memcpy(contents.data, &header, sizeof(header));
    header.checksum = checksum(contents.data, header.size);
    memcpy(contents.data, &header, sizeof(header));
    r = overwrite(files, number, &contents);
    if (r == 0) {
        files->sequence = header.sequence;
        files->saved_changes = changes;
    }
    return r;
}

static const char *describe(int error)
{
    switch (error) {
    case -EBADMSG:
        return "they are damaged";
    case -EFBIG:
        return "they are too large";
    case -EPROTONOSUPPORT:
        return "they are of another version";
    case -EWOULDBLOCK:
        return "another hca_exporter keeps its own there";
    case -ETIMEDOUT:
        return "the disk is slow or stuck";
    default:
        return error_text(error);
    }
}

void totals_files_warn_of_load(const struct totals_files *files, int error)
{
    log_warning("the counters' totals in %s are not used: %s; they start at the hardware's values", files->directory,
                describe(error));
}

void totals_files_warn_of_save(const struct totals_files *files, int error)
{
    log_warning("cannot keep the counters' totals in %s: %s; a restart may show as an increase", files->directory,
                describe(error));
}
