#include "daemon/events/file.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/stat.h>

#include "daemon/health/saved.h"
#include "lib/util/file.h"
#include "lib/util/log.h"
#include "lib/util/text.h"

#define FILE_VERSION 1
#define FORMAT "hca_exporter events"
#define HEADER "{\"format\":\"" FORMAT "\",\"version\":1}\n"
/* No daemon wrote a file that is larger. */
#define REFUSED_SIZE ((off_t)4 * 1024 * 1024)
/* So that any user can run `events`, whatever the daemon's umask. */
#define MODE 0644

/* Returns the size with the newline, or 0 at the end. A line that is cut short or too long is left empty. */
static size_t read_line(FILE *file, struct buffer *text)
{
    size_t size = 0;
    int byte = 0;

    text->size = 0;
    if (!file || !buffer_reserve(text, LONGEST_EVENT_LINE))
        return 0;
    while (byte != '\n' && (byte = getc_unlocked(file)) != EOF)
        if (size++ < LONGEST_EVENT_LINE)
            text->data[size - 1] = (char)byte;
    text->size = byte == '\n' && size <= LONGEST_EVENT_LINE ? size - 1 : 0;
    return size;
}

int event_reader_take(struct event_reader *reader, FILE *file)
{
    size_t size = read_line(file, &reader->text);
    CLEANUP(json_release) json_object *header = json_parse(reader->text.data, reader->text.size);
    const char *format = json_text(header, "format");
    double version = format && equal(format, FORMAT) ? json_number(header, "version") : 0;
    int r = version > FILE_VERSION ? -EPROTONOSUPPORT : -EBADMSG;

    if (version == FILE_VERSION) {
        reader->file = file;
        reader->file_size = (uint32_t)size;
        return 0;
    }
    if (size == 0)
        r = reader->text.failed ? -ENOMEM : 0;
    if (ferror(file))
        r = -EIO;
    fclose(file);
    return r;
}

static int make_path(char path[static PATH_MAX], const char *directory, const char *suffix)
{
    return snprintf(path, PATH_MAX, "%s/" EVENT_FILE "%s", directory, suffix) < PATH_MAX ? 0 : -ENAMETOOLONG;
}

/* Root may be the one that opens it, in a folder that is the daemon's: so no links, pipes or devices. */
static int open_file(const char *directory, int flags, struct stat *status)
{
    char path[PATH_MAX];

    if (make_path(path, directory, "") < 0)
        return -ENAMETOOLONG;

    int fd = open(path, flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return errno == ELOOP ? -EBADMSG : -errno;
    if (fstat(fd, status) == 0 && S_ISREG(status->st_mode) && status->st_size < REFUSED_SIZE)
        return fd;
    close(fd);
    return -EBADMSG;
}

int event_reader_open(struct event_reader *reader, const char *directory, const struct buffer *unsaved)
{
    struct stat status;

    if (unsaved && unsaved->size > 0 && !(reader->unsaved = fmemopen(unsaved->data, unsaved->size, "r")))
        return -ENOMEM;

    int fd = directory ? open_file(directory, O_RDONLY, &status) : -ENOENT;
    if (fd < 0)
        return fd == -ENOENT || fd == -ENOTDIR ? 0 : fd;

    FILE *file = fdopen(fd, "r");
    if (!file)
        close(fd);
    return file ? event_reader_take(reader, file) : -ENOMEM;
}

void event_reader_done(struct event_reader *reader)
{
    if (reader->file)
        fclose(reader->file);
    if (reader->unsaved)
        fclose(reader->unsaved);
    buffer_done(&reader->lines);
    buffer_done(&reader->text);
    *reader = (struct event_reader){0};
}

static uint32_t stream_of(const struct event *event)
{
    uint32_t hash = (uint32_t)event->port * EVENT_KINDS + event->kind;

    for (const char *byte = event->device; byte && *byte; byte++)
        hash = (hash ^ (unsigned char)*byte) * 16777619U;
    return hash;
}

static void scan(struct event_reader *reader, FILE *file, uint32_t *offset, event_test *wants, void *data)
{
    for (size_t size; (size = read_line(file, &reader->text)) > 0; *offset += (uint32_t)size) {
        AUTO_FREE struct event *event = event_decode(reader->text.data, reader->text.size);

        /* A line is served as it is, with whatever else it holds. */
        if (event && (!wants || wants(event, data)) &&
            saved_text_is_sound(buffer_text(&reader->text), LONGEST_EVENT_LINE))
            buffer_add(&reader->lines,
                       &(struct event_line){event->id, event->time, *offset, (uint32_t)size, stream_of(event)},
                       sizeof(struct event_line));
    }
}

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))
/* Defines a comparison of lines `a` and `b` by two keys. */
#define DEFINE_ORDER(name, first, second)                                                                              \
    static int name(const void *left, const void *right)                                                               \
    {                                                                                                                  \
        const struct event_line *a = left, *b = right;                                                                 \
        return (first) != 0 ? (first) : (second);                                                                      \
    }

DEFINE_ORDER(by_id_latest_first, ORDER(a->id, b->id), ORDER(b->offset, a->offset))
DEFINE_ORDER(by_time, ORDER(a->time, b->time), ORDER(a->id, b->id))
/* These go by the place in the file, since the clock may have been wrong. */
DEFINE_ORDER(by_stream_latest_first, ORDER(a->stream, b->stream), ORDER(b->offset, a->offset))
DEFINE_ORDER(by_claim_to_stay, ORDER(a->newer, b->newer), ORDER(b->offset, a->offset))
DEFINE_ORDER(by_offset, ORDER(a->offset, b->offset), 0)

static void sort(struct event_reader *reader, int (*order)(const void *, const void *))
{
    if (EVENT_LINE_COUNT(reader) > 0)
        qsort(reader->lines.data, EVENT_LINE_COUNT(reader), sizeof(struct event_line), order);
}

int event_reader_scan(struct event_reader *reader, event_test *wants, void *data)
{
    size_t kept = 0;

    scan(reader, reader->file, &reader->file_size, wants, data);
    scan(reader, reader->unsaved, &(uint32_t){reader->file_size}, wants, data);
    if (reader->file && ferror(reader->file))
        return -EIO;
    sort(reader, by_id_latest_first);
    FOREACH_N (line, EVENT_LINES(reader), EVENT_LINE_COUNT(reader))
        if (kept == 0 || line->id != EVENT_LINES(reader)[kept - 1].id)
            EVENT_LINES(reader)[kept++] = *line;
    reader->lines.size = kept * sizeof(struct event_line);
    sort(reader, by_time);
    return reader->lines.failed || reader->text.failed ? -ENOMEM : 0;
}

const char *event_reader_line(struct event_reader *reader, const struct event_line *line)
{
    bool is_saved = line->offset < reader->file_size;
    FILE *file = is_saved ? reader->file : reader->unsaved;

    if (fseek(file, (long)(line->offset - (is_saved ? 0 : reader->file_size)), SEEK_SET) < 0 ||
        read_line(file, &reader->text) != line->size)
        return NULL;
    return buffer_text(&reader->text);
}

int event_reader_trim(struct event_reader *reader, size_t size, struct buffer *out)
{
    size_t kept = 0, total = strlen(HEADER);
    int r = event_reader_scan(reader, NULL, NULL);
    struct event_line *lines = EVENT_LINES(reader);

    if (r < 0)
        return r;
    sort(reader, by_stream_latest_first);
    for (size_t i = 1; i < EVENT_LINE_COUNT(reader); i++)
        lines[i].newer = lines[i].stream == lines[i - 1].stream ? lines[i - 1].newer + lines[i - 1].size : 0;
    sort(reader, by_claim_to_stay);
    while (kept < EVENT_LINE_COUNT(reader) && total + lines[kept].size <= size)
        total += lines[kept++].size;
    reader->lines.size = kept * sizeof(*lines);
    sort(reader, by_offset);

    buffer_reserve(out, total);
    buffer_add_text(out, HEADER);
    FOREACH_N (line, lines, kept) {
        const char *text = event_reader_line(reader, line);

        if (!text)
            return -EIO;
        buffer_add_text(out, text);
        buffer_add_text(out, "\n");
    }
    return out->failed ? -ENOMEM : 0;
}

static int set_aside(const char *directory, const char *path, int error)
{
    char aside[PATH_MAX];

    if (make_path(aside, directory, ".bad") < 0)
        return -ENAMETOOLONG;
    if (rename(path, aside) < 0)
        return -errno;
    log_warning("%s is %s, and is renamed to %s", path, error == -EBADMSG ? "damaged" : "of a newer version", aside);
    return 0;
}

static int rewrite(const char *directory, const struct buffer *lines)
{
    CLEANUP(event_reader_done) struct event_reader reader = {0};
    CLEANUP(buffer_done) struct buffer text = {0};
    char path[PATH_MAX];
    int r = make_path(path, directory, "");

    if (r == 0)
        r = event_reader_open(&reader, directory, lines);
    if (r == -EBADMSG || r == -EPROTONOSUPPORT)
        r = set_aside(directory, path, r);
    if (r < 0 || (r = event_reader_trim(&reader, TRIMMED_EVENT_FILE, &text)) < 0)
        return r;
    remove_unfinished(path);
    r = replace_file(path, text.data, text.size, MODE);
    /* malloc() would keep these megabytes. */
    buffer_done(&text);
    event_reader_done(&reader);
    malloc_trim(0);
    return r;
}

static bool has_header(int fd)
{
    char start[sizeof(HEADER)] = "";

    return pread(fd, start, strlen(HEADER), 0) >= 0 && equal(start, HEADER);
}

int event_file_append(const char *directory, const struct buffer *lines, bool as_daemon)
{
    struct stat status = {0};
    AUTO_CLOSE int fd = open_file(directory, O_RDWR | O_APPEND, &status);
    char last = '\n';

    if (fd < 0)
        return as_daemon ? rewrite(directory, lines) : fd;
    if (!has_header(fd))
        return as_daemon ? rewrite(directory, lines) : -EBADMSG;
    if ((size_t)status.st_size + lines->size >= (as_daemon ? LARGEST_EVENT_FILE : (size_t)REFUSED_SIZE - 1))
        return as_daemon ? rewrite(directory, lines) : -EFBIG;

    /* A crash may have left half a line, which must not spoil the next. */
    int r = pread(fd, &last, 1, status.st_size - 1) == 1 && last == '\n' ? 0 : write_fully(fd, "\n", 1);
    if (r == 0)
        r = write_fully(fd, lines->data, lines->size);
    return r == 0 && fdatasync(fd) < 0 ? -errno : r;
}
