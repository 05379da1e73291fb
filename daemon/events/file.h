/* The file of events: a header, and then a line for each. docs/events.md describes it. All of this may block. */
#pragma once

#include <stdio.h>

#include "daemon/events/event.h"

#define EVENT_FILE "events.jsonl"
#define LARGEST_EVENT_FILE ((size_t)3 * 1024 * 1024)
/* What is left of it when it has filled up. */
#define TRIMMED_EVENT_FILE ((size_t)2 * 1024 * 1024)

/* Where an event's line is, so that the events themselves need not be kept in memory. */
struct event_line {
    uint64_t id;
    usec_t time;
    uint32_t offset; /* in the file, or past its end in the unsaved lines */
    uint32_t size;   /* with its newline */
    uint32_t stream; /* a hash of its subject and kind */
    uint32_t newer;  /* for trimming: bytes of later lines in its stream */
};

/* The events of a file, and of lines that are not in it yet. Zeroed, it has none. */
struct event_reader {
    FILE *file, *unsaved;
    uint32_t file_size;
    struct buffer lines; /* after event_reader_scan() */
    struct buffer text;
};

#define EVENT_LINES(reader) BUFFER_ITEMS(&(reader)->lines, struct event_line)
#define EVENT_LINE_COUNT(reader) BUFFER_COUNT(&(reader)->lines, struct event_line)

/*
 * `directory` and `unsaved` may be NULL, and a missing file is an empty one. -EBADMSG or -EPROTONOSUPPORT for a file
 * that is not of this format or version; the unsaved lines can be read even then.
 */
int event_reader_open(struct event_reader *reader, const char *directory, const struct buffer *unsaved);
/* The same for a stream, which it takes over. */
int event_reader_take(struct event_reader *reader, FILE *file);
void event_reader_done(struct event_reader *reader);

/* Lists the latest version of each event that `wants`, oldest first. Damaged lines are passed over. */
typedef bool event_test(const struct event *event, void *data);
int event_reader_scan(struct event_reader *reader, event_test *wants, void *data);

/* The line without its newline, valid until the next call. NULL if it cannot be read. */
const char *event_reader_line(struct event_reader *reader, const struct event_line *line);

/* Appends a whole file of at most `size` bytes. The subjects and kinds that have the most lose their oldest events. */
int event_reader_trim(struct event_reader *reader, size_t size, struct buffer *out);

/*
 * Adds lines, and waits until they are on the disk. The caller holds the history's lock. Only the daemon creates,
 * trims or replaces the file, which must stay its own.
 */
int event_file_append(const char *directory, const struct buffer *lines, bool as_daemon);
