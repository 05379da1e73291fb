/*
 * Follows /dev/kmsg and keeps, for each RDMA function, the last line of each kind and how many there were. Every other
 * line is dropped as it is read. The caller does the locking.
 */
#pragma once

#include "lib/node/kernel_messages.h"
#include "lib/sysfs/tree.h"

/* Zeroed, it is closed. */
struct kernel_log {
    int fd;
    usec_t opened_at, read_at; /* monotonic; 0 until then */
    uint64_t next_sequence;
    struct buffer latest; /* of struct kernel_message, oldest first */
};

/* How far a client has got. Zeroed, it is at the start. */
struct kernel_log_cursor {
    uint64_t reader; /* tells one opening of the log from another, whose counts have nothing in common */
    uint64_t next_sequence;
};

#define KERNEL_NEWS_LENGTH 16

/* A full list means that there may be more. Its layout travels between the two programs. */
struct kernel_news {
    struct kernel_log_cursor cursor;
    uint64_t length;
    struct kernel_message messages[KERNEL_NEWS_LENGTH];
};

/* Reads up to the log's end; the first time, from its oldest line. Needs CAP_SYSLOG on most systems. */
int kernel_log_read(struct kernel_log *log, const struct tree *sys);
/* The part of that which takes one record, and cuts it up. */
void kernel_log_take(struct kernel_log *log, const struct tree *sys, char *record, usec_t now);
/* What has changed since `cursor`. */
void kernel_log_news(const struct kernel_log *log, const struct kernel_log_cursor *cursor, struct kernel_news *ret);
void kernel_log_done(struct kernel_log *log);

/* The place of the line about this function and of this kind, among `count`; or `count`. */
size_t kernel_messages_find(const struct kernel_message *messages, size_t count, const char *address, unsigned kind);
