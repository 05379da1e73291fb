#include "lib/node/kernel_totals.h"

#include <errno.h>

#define MESSAGES(totals) BUFFER_ITEMS(&(totals)->latest, struct kernel_message)
#define MESSAGE_COUNT(totals) BUFFER_COUNT(&(totals)->latest, struct kernel_message)

static bool makes_sense(const struct kernel_news *news)
{
    if (news->length > KERNEL_NEWS_LENGTH)
        return false;
    FOREACH_N (message, news->messages, news->length)
        if (!memchr(message->address, '\0', sizeof(message->address)) ||
            !memchr(message->text, '\0', sizeof(message->text)) || message->sequence >= news->cursor.next_sequence)
            return false;
    return true;
}

static int take_message(struct kernel_totals *totals, const struct kernel_message *message)
{
    size_t place = kernel_messages_find(MESSAGES(totals), MESSAGE_COUNT(totals), message->address, message->kind);
    bool is_known = place < MESSAGE_COUNT(totals);

    if (!is_known) {
        if (!buffer_reserve(&totals->latest, sizeof(*message)) ||
            !buffer_add(&totals->totals, &(uint64_t){0}, sizeof(uint64_t)))
            return -ENOMEM;
        buffer_add(&totals->latest, &(struct kernel_message){0}, sizeof(*message));
    }

    struct kernel_message *last = &MESSAGES(totals)[place];
    uint64_t *total = &BUFFER_ITEMS(&totals->totals, uint64_t)[place];
    if (is_known && message->sequence <= last->sequence) {
        last->count = message->count;
        return 0;
    }
    /* Of a new reader's count, only the last line is known to be new. */
    if (totals->is_following)
        *total += message->count - MIN(last->count, message->count);
    else if (totals->has_started && message->sequence >= totals->counted_until)
        *total += 1;
    *last = *message;
    return 0;
}

int kernel_totals_take(struct kernel_totals *totals, const struct kernel_news *news)
{
    if (!makes_sense(news))
        return -EBADMSG;
    if (news->cursor.reader != totals->cursor.reader) {
        totals->is_following = false;
        FOREACH_N (last, MESSAGES(totals), MESSAGE_COUNT(totals))
            last->count = 0;
    }
    /* A newer program may know more kinds. */
    FOREACH_N (message, news->messages, news->length)
        if (message->kind < KERNEL_MESSAGE_KINDS && take_message(totals, message) < 0)
            return -ENOMEM;

    totals->cursor = news->cursor;
    if (news->length == KERNEL_NEWS_LENGTH)
        return 1;
    totals->has_started = totals->is_following = true;
    totals->counted_until = news->cursor.next_sequence;
    return 0;
}

const struct kernel_message *kernel_totals_find(const struct kernel_totals *totals, const char *address,
                                                enum kernel_message_kind kind, uint64_t *ret_total)
{
    size_t place = kernel_messages_find(MESSAGES(totals), MESSAGE_COUNT(totals), address, kind);
    bool is_known = place < MESSAGE_COUNT(totals);

    *ret_total = is_known ? BUFFER_ITEMS(&totals->totals, uint64_t)[place] : 0;
    return is_known ? &MESSAGES(totals)[place] : NULL;
}

void kernel_totals_done(struct kernel_totals *totals)
{
    buffer_done(&totals->latest);
    buffer_done(&totals->totals);
}
