#include "lib/node/kernel_log.h"

#include <errno.h>
#include <fcntl.h>

#include "lib/node/rdma_functions.h"

/* The most that any kernel makes of one record. A smaller buffer would fail the read. */
#define RECORD_SIZE 8192
/* A kernel that logs faster than we read must not keep us for good. The largest log holds fewer. */
#define MOST_RECORDS_AT_ONCE 1000000

size_t kernel_messages_find(const struct kernel_message *messages, size_t count, const char *address, unsigned kind)
{
    size_t place = 0;

    while (place < count && (messages[place].kind != kind || !equal(messages[place].address, address)))
        place++;
    return place;
}

void kernel_log_take(struct kernel_log *log, const struct tree *sys, char *record, usec_t now)
{
    struct kernel_message message, *latest = BUFFER_ITEMS(&log->latest, struct kernel_message);
    size_t count = BUFFER_COUNT(&log->latest, struct kernel_message);
    int r = kernel_message_parse(record, &message);

    if (r < 0 || message.sequence < log->next_sequence)
        return;
    log->next_sequence = message.sequence + 1;
    if (r == 0)
        return;

    size_t place = kernel_messages_find(latest, count, message.address, message.kind);
    if (place < count) {
        message.count = latest[place].count;
        memmove(&latest[place], &latest[place + 1], (count - place - 1) * sizeof(message));
        log->latest.size -= sizeof(message);
    } else if (!pci_function_is_rdma(sys, message.address)) {
        return;
    }
    message.count++;
    /* The log's clock drifts from ours by minutes over months, but a new line was written since we last looked. */
    message.logged_at = MIN(MAX(message.logged_at, log->read_at), now);
    buffer_add(&log->latest, &message, sizeof(message));
}

int kernel_log_read(struct kernel_log *log, const struct tree *sys)
{
    char record[RECORD_SIZE + 1];

    if (!log->opened_at) {
        log->fd = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
        if (log->fd < 0)
            return -errno;
        /* As dmesg does, it leaves out what an administrator has cleared. */
        (void)lseek(log->fd, 0, SEEK_DATA);
        log->opened_at = monotonic_now();
    }
    for (size_t count = 0; count < MOST_RECORDS_AT_ONCE; count++) {
        usec_t now = monotonic_now();
        ssize_t size = read(log->fd, record, RECORD_SIZE);

        if (size > 0) {
            record[size] = '\0';
            kernel_log_take(log, sys, record, monotonic_now());
        } else if (size == 0) { /* A container may have /dev/null in its place. */
            return -EACCES;
        } else if (errno == EAGAIN) {
            log->read_at = now;
            break;
        } else if (errno != EPIPE && errno != EINTR) { /* EPIPE: lines were overwritten, and the next read goes on. */
            return -errno;
        }
    }
    return 0;
}

void kernel_log_news(const struct kernel_log *log, const struct kernel_log_cursor *cursor, struct kernel_news *ret)
{
    uint64_t from = cursor->reader == log->opened_at ? cursor->next_sequence : 0;

    *ret = (struct kernel_news){.cursor = {log->opened_at, log->next_sequence}};
    FOREACH_N (message, BUFFER_ITEMS(&log->latest, struct kernel_message),
               BUFFER_COUNT(&log->latest, struct kernel_message)) {
        if (message->sequence < from)
            continue;
        if (ret->length == KERNEL_NEWS_LENGTH) {
            ret->cursor.next_sequence = message->sequence;
            return;
        }
        ret->messages[ret->length++] = *message;
    }
}

void kernel_log_done(struct kernel_log *log)
{
    if (log->opened_at)
        close(log->fd);
    buffer_done(&log->latest);
    *log = (struct kernel_log){0};
}
