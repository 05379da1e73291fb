#include "lib/phy/drop.h"

#include <errno.h>
#include <stdio.h>

enum { INTENT_UNKNOWN, INTENDED, UNINTENDED };

const char *const drop_cause_names[DROP_CAUSES] = {
    [DROP_UNKNOWN] = "unknown", [DROP_SIGNAL_LOST] = "signal_lost", [DROP_COMMAND] = "command",
    [DROP_RESET] = "reset",     [DROP_UNPLUGGED] = "unplugged",     [DROP_MODULE] = "module",
    [DROP_ERRORS] = "errors",
};
const char *const link_end_names[LINK_ENDS] = {[END_LOCAL] = "local", [END_REMOTE] = "remote"};

static const struct reason {
    uint8_t first, last;
    bool is_about_peer; /* of the end that gives it */
    enum drop_cause cause;
    const char *words; /* they follow "this end" or "the other end" */
} reasons[] = {
    {2, 2, false, DROP_ERRORS, "received too many errors"},
    {3, 6, false, DROP_SIGNAL_LOST, "lost the signal"},
    {9, 9, false, DROP_ERRORS, "received too many errors"},
    {10, 10, false, DROP_ERRORS, "gave up retransmitting"},
    {11, 11, false, DROP_ERRORS, "missed the link's heartbeats"},
    {12, 12, false, DROP_ERRORS, "received no flow control credits"},
    {13, 13, false, DROP_ERRORS, "received too many errors"},
    {14, 14, false, DROP_ERRORS, "had its receive buffer overrun"},
    {15, 15, false, DROP_COMMAND, "was taken down by a command"},
    {16, 16, false, DROP_COMMAND, "was taken down by a command while the link had errors"},
    {17, 17, false, DROP_COMMAND, "was taken down by a command"},
    {18, 18, false, DROP_COMMAND, "was taken down by a command while the link had errors"},
    {20, 20, true, DROP_SIGNAL_LOST, "reported a fault"},
    {22, 22, false, DROP_COMMAND, "was taken down by a command"},
    {23, 23, false, DROP_UNPLUGGED, "had its cable pulled"},
    {24, 24, false, DROP_MODULE, "could not read its module"},
    {25, 25, false, DROP_MODULE, "had its module overheat"},
    {26, 27, false, DROP_MODULE, "could not power its module"},
    {28, 30, false, DROP_ERRORS, "received too many errors"},
    {31, 31, false, DROP_ERRORS, "received no flow control credits"},
    {32, 32, true, DROP_COMMAND, "was put to sleep"},
    {33, 34, true, DROP_COMMAND, "was disabled"},
    {35, 35, true, DROP_MODULE, "overheated"},
    {37, 37, true, DROP_RESET, "was reset"},
    {38, 38, false, DROP_RESET, "was reset"},
    {39, 39, false, DROP_ERRORS, "retransmitted too much"},
    {43, 43, false, DROP_ERRORS, "had to recover the link too often"},
    {45, 45, false, DROP_ERRORS, "retransmitted too much"},
    {47, 47, false, DROP_ERRORS, "received too many errors"},
};

static const struct reason *find_reason(uint64_t opcode, uint64_t intent)
{
    static const struct reason unknown = {.cause = DROP_UNKNOWN};

    /* The other end's reason is learnt only by negotiation, and may be an earlier drop's. The intent is this one's. */
    FOREACH (reason, reasons)
        if (opcode >= reason->first && opcode <= reason->last)
            return intent == UNINTENDED && drop_is_intended(reason->cause) ? &unknown : reason;
    return &unknown;
}

int drop_parse(const struct mad_data *page, struct drop *ret)
{
    uint64_t blamed = mad_word_bits(page, 0x0, 3, 0), intent = mad_word_bits(page, 0x0, 7, 4);
    uint64_t local_opcode = mad_word_bits(page, 0x4, 7, 0), remote_opcode = mad_word_bits(page, 0x8, 7, 0);

    if (blamed >= LINK_ENDS || intent > UNINTENDED)
        return -EBADMSG;
    if (blamed == END_UNKNOWN && local_opcode == 0 && remote_opcode == 0)
        return -ENODATA;

    const struct reason *local = find_reason(local_opcode, intent), *remote = find_reason(remote_opcode, intent);
    bool by_remote = remote->cause == local->cause ? blamed == END_REMOTE : remote->cause > local->cause;
    const struct reason *reason = by_remote ? remote : local;

    *ret = (struct drop){.cause = reason->cause, .end = (enum link_end)blamed};
    if (reason->cause == DROP_UNKNOWN)
        return 0;
    ret->end = by_remote != reason->is_about_peer ? END_REMOTE : END_LOCAL;
    snprintf(ret->words, sizeof(ret->words), "%s %s", ret->end == END_LOCAL ? "this end" : "the other end",
             reason->words);
    return 0;
}
