#include "daemon/events/recent.h"

#define ITEMS(recent) BUFFER_ITEMS(&(recent)->items, struct event *)

size_t recent_count(const struct recent_events *recent)
{
    return recent ? BUFFER_COUNT(&recent->items, struct event *) : 0;
}

const struct event *recent_event(const struct recent_events *recent, size_t index)
{
    return ITEMS(recent)[recent_count(recent) - 1 - index];
}

/* The one that gives way to `event`, or NULL. */
static struct event **find_replaced(const struct recent_events *recent, const struct event *event)
{
    struct event **oldest_alike = NULL;
    size_t alike = 0;

    FOREACH_N (item, ITEMS(recent), recent_count(recent)) {
        if ((*item)->id == event->id)
            return item;
        if (events_share_subject(*item, event) && alike++ == 0)
            oldest_alike = item;
    }
    if (recent_count(recent) < recent->limit)
        return NULL;
    return alike >= recent->limit / 2 ? oldest_alike : ITEMS(recent);
}

static bool is_later(const struct event *a, const struct event *b)
{
    return a->time != b->time ? a->time > b->time : a->id > b->id;
}

void recent_put(struct recent_events *recent, const struct event *event)
{
    AUTO_FREE struct event *copy = event_copy(event);

    if (!copy || !buffer_reserve(&recent->items, sizeof(struct event *)))
        return;

    struct event **items = ITEMS(recent), **replaced = find_replaced(recent, copy),
                 **end = items + recent_count(recent);
    if (replaced) {
        free(*replaced);
        memmove(replaced, replaced + 1, (size_t)(--end - replaced) * sizeof(struct event *));
    } else {
        recent->items.size += sizeof(struct event *);
    }
    for (; end > items && is_later(end[-1], copy); end--)
        *end = end[-1];
    *end = TAKE(copy);
}

int recent_encode(const struct recent_events *recent, struct buffer *out)
{
    FOREACH_N (item, ITEMS(recent), recent_count(recent))
        if (event_encode(*item, out) < 0)
            return -ENOMEM;
    return 0;
}

void recent_done(struct recent_events *recent)
{
    FOREACH_N (item, ITEMS(recent), recent_count(recent))
        free(*item);
    buffer_done(&recent->items);
}
