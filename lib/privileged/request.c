#include "lib/privileged/request.h"

#include <errno.h>
#include <net/if.h>

#include "lib/mad/relay.h"
#include "lib/sysfs/pci.h"
#include "lib/util/rate_limit.h"

_Static_assert(sizeof(struct privileged_request) == 40 && sizeof(struct privileged_reply) == 3616,
               "an older or newer program expects these sizes");
_Static_assert(sizeof(struct privileged_request) != sizeof(struct mad_request) &&
                   sizeof(struct privileged_reply) != sizeof(struct relay_reply),
               "they are told apart by size");

const struct privileged_rate privileged_rates[PRIVILEGED_KINDS] = {
    [PRIVILEGED_KERNEL_NEWS] = {100, 20 * MILLISECOND},
    [PRIVILEGED_MANAGEMENT_MARK] = {10, 10 * SECOND},
    /* A module that is read whole takes up to six requests. */
    [PRIVILEGED_MODULE_MEMORY] = {60, SECOND},
};

/* A subject becomes part of a path. */
static bool has_valid_subject(const struct privileged_request *request)
{
    const char *subject = request->subject;

    if (!memchr(subject, '\0', sizeof(request->subject)) || strchr(subject, '/') || subject[0] == '.')
        return false;
    switch (request->kind) {
    case PRIVILEGED_MANAGEMENT_MARK:
        return is_pci_address(subject);
    case PRIVILEGED_MODULE_MEMORY:
        return subject[0] != '\0' && strlen(subject) < IF_NAMESIZE;
    default:
        return subject[0] == '\0';
    }
}

int privileged_parse(const void *message, size_t size, struct privileged_request *ret)
{
    if (size != sizeof(*ret))
        return -EBADMSG;
    memcpy(ret, message, size);
    if (ret->kind >= PRIVILEGED_KINDS)
        return -ENOSYS;
    if (ret->kind == PRIVILEGED_MODULE_MEMORY && !transceiver_reads(ANY_MODULE, &ret->range))
        return -EBADMSG;
    return has_valid_subject(ret) ? 0 : -EBADMSG;
}

int privileged_enter(struct privileged_gate *gate, enum privileged_kind kind, usec_t now)
{
    const struct privileged_rate *rate = &privileged_rates[kind];

    if (gate->users >= PRIVILEGED_MOST_USERS ||
        !rate_limit_spend(&gate->drained_at, now, 1, rate->spacing, rate->burst))
        return -EBUSY;
    gate->users++;
    return 0;
}

void privileged_leave(struct privileged_gate *gate)
{
    gate->users--;
}
