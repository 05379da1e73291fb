#include "daemon/health/silences.h"

static void prefer(struct silencing *found, const struct subject *s, const struct selector *selector, instant until,
                   const char *reason)
{
    if (until > s->now && (found->until == 0 || until > found->until) &&
        selector_matches(selector, s->name, s->record ? s->record->pci_address : NULL, s->number))
        *found = (struct silencing){until, reason};
}

struct silencing find_silence(const struct subject *s, size_t check)
{
    struct silencing found = {0};

    FOREACH_N (silence, s->config->silences.items, s->config->silences.count) {
        instant left = (instant)silence->until - (instant)s->moment->wall_clock;

        if (silence->checks & CHECK_BIT(check))
            prefer(&found, s, &silence->selector, silence->until ? s->now + left : FAR_FUTURE, silence->reason);
    }
    FOREACH_N (silence, SILENCES(s->history), SILENCE_COUNT(s->history)) {
        const struct selector selector = {if_known(silence->device), silence->port > 0 ? (int)silence->port : NO_PORT};

        if (!*silence->check || equal(silence->check, checks[check]->name))
            prefer(&found, s, &selector, silence->until, if_known(silence->reason));
    }
    return found;
}

bool is_silenced_on(const struct subject *node, const struct device_record *record, int port)
{
    struct subject subject = *node;

    subject.name = record->label;
    subject.record = record;
    subject.number = port;
    return record->label && find_silence(&subject, check_place(node->check)).until != 0;
}
