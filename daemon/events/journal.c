#include "daemon/events/journal.h"

#include <ctype.h>
#include <inttypes.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "lib/util/log.h"

/* Marks every event, for `journalctl MESSAGE_ID=`. */
#define MESSAGE_ID "6d1f3c52a7b84e0c9b5e41d8f02a7c63"

static int level_of(const struct event *event)
{
    return event->severity == STATUS_HEALTHY ? LOG_INFO : LOG_WARNING;
}

/* Starts the field HCA_PREFIXNAME. */
static void begin_field(struct buffer *entry, const char *prefix, const char *name)
{
    buffer_printf(entry, "HCA_%s", prefix);
    for (; *name; name++)
        buffer_add(entry, &(char){(char)toupper((unsigned char)*name)}, 1);
    buffer_add_text(entry, "=");
}

static void add_seconds(struct buffer *entry, const char *name, usec_t time)
{
    if (time > 0)
        buffer_printf(entry, "HCA_%s=%.3f\n", name, to_seconds(time));
}

/* No value holds a newline, since all text is printable. */
static void add_fields(struct buffer *entry, const struct event *event)
{
    buffer_printf(entry, "MESSAGE=%s\nMESSAGE_ID=" MESSAGE_ID "\nPRIORITY=%d\nSYSLOG_IDENTIFIER=hca_exporter\n",
                  event->message, level_of(event));
    buffer_printf(entry, "HCA_EVENT=%s\nHCA_ID=%" PRIu64 "\n", event_kind_names[event->kind], event->id);
    add_seconds(entry, "TIME", event->time);
    add_seconds(entry, "AFTER", event->after);
    add_seconds(entry, "UNTIL", event->until);
    add_seconds(entry, "SECONDS", event->lasted);
    if (event->severity != STATUS_HEALTHY)
        buffer_printf(entry, "HCA_SEVERITY=%s\n", status_name(event->severity));
    if (event->port != NO_PORT)
        buffer_printf(entry, "HCA_PORT=%d\n", event->port);
    FOREACH (member, event_texts)
        if (event_text(event, member) && member->offset != offsetof(struct event, message)) {
            begin_field(entry, "", member->key);
            buffer_printf(entry, "%s\n", event_text(event, member));
        }
    FOREACH_N (rise, event->counters, event->counter_count) {
        begin_field(entry, "COUNTER_", rise->name);
        buffer_printf(entry, "%.0f\n", rise->count);
    }
    FOREACH_N (job, event->jobs, event->job_count)
        buffer_printf(entry, "HCA_JOB=%s\n", *job);
}

/* sd_journal_sendv() sends the same datagram, but waits for as long as journald does, which may be for its disk. */
int journal_send(const struct event *event)
{
    static const struct sockaddr_un address = {AF_UNIX, "/run/systemd/journal/socket"};
    CLEANUP(buffer_done) struct buffer entry = {0};
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    if (fd < 0)
        return -errno;
    add_fields(&entry, event);
    if (entry.failed)
        return -ENOMEM;
    if (sendto(fd, entry.data, entry.size, MSG_NOSIGNAL, (const struct sockaddr *)&address, sizeof(address)) < 0)
        return -errno;
    return 0;
}

void log_event(const struct event *event)
{
    if (level_of(event) <= log_level && (!log_is_journal() || journal_send(event) < 0))
        log_at(level_of(event), "%s", event->message);
}
