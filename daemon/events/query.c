#include "daemon/events/query.h"

#include "daemon/config/selector.h"
#include "lib/util/log.h"
#include "lib/util/text.h"

int event_query_parse(struct event_query *query, const char *since, const char *until, const char *target, usec_t now,
                      struct buffer *complaint)
{
    if (target && strlen(target) >= sizeof(query->device)) {
        buffer_printf(complaint, "A device may have %zu bytes.", sizeof(query->device) - 1);
        return -EINVAL;
    }
    text_copy(query->device, sizeof(query->device), target ? target : "");
    text_trim(query->device, strlen(query->device));
    query->port = split_port(query->device);
    return parse_time_span(since, until, now, &query->span, complaint);
}

/* A port's story includes those of its adapter and of the node, such as a driver reload or a reboot. */
static bool is_wanted(const struct event *event, void *data)
{
    struct event_query *query = data;

    if (*query->device && event->device) {
        /* A command's event may itself have a pattern. */
        if (!pattern_matches_device(query->device, event->device, event->pci_address) &&
            !pattern_matches_device(event->device, query->device, query->device))
            return false;
        query->is_device_known = true;
        if (query->port != NO_PORT && event->port != NO_PORT && event->port != query->port)
            return false;
    }
    return MAX(event->time, event->until) >= query->span.since &&
           (event->after ? event->after : event->time) <= query->span.until;
}

static int add_as_text(const char *line, struct buffer *out)
{
    AUTO_FREE struct event *event = event_decode(line, strlen(line));

    if (!event)
        return -EIO;
    buffer_printf(out, "%s  %-14s  %s\n", DATE_TEXT(event->time), event_kind_names[event->kind], event->message);
    return 0;
}

int event_query_answer(struct event_query *query, struct event_reader *reader, struct buffer *out)
{
    int r = event_reader_scan(reader, is_wanted, query);

    if (r < 0)
        return r;
    if (query->as_json)
        buffer_add_text(out, "{\"events\": [");
    FOREACH_N (line, EVENT_LINES(reader), EVENT_LINE_COUNT(reader)) {
        const char *text = event_reader_line(reader, line);

        if (!text || (!query->as_json && add_as_text(text, out) < 0))
            return -EIO;
        if (query->as_json)
            buffer_printf(out, "%s\n%s", line == EVENT_LINES(reader) ? "" : ",", text);
    }
    if (query->as_json)
        buffer_add_text(out, "\n]}\n");
    return out->failed ? -ENOMEM : (int)EVENT_LINE_COUNT(reader);
}

const char *event_error_text(int error)
{
    if (error == -EPROTONOSUPPORT)
        return "The file is of a newer version";
    return error == -EBADMSG ? "The file is damaged" : error_text(error);
}
