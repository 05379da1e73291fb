#include "lib/mad/gate.h"

#include <errno.h>
#include <string.h>

#include "lib/util/rate_limit.h"

int gate_parse(const void *message, size_t size, struct mad_request *ret)
{
    if (size != sizeof(*ret))
        return -EBADMSG;
    memcpy(ret, message, size);
    return mad_request_is_valid(ret) ? 0 : -EBADMSG;
}

int gate_enter(struct gate *gate)
{
    if (gate->users >= GATE_MOST_USERS)
        return -EBUSY;
    gate->users++;
    return 0;
}

void gate_leave(struct gate *gate)
{
    gate->users--;
}

int gate_admit(struct gate *gate, const struct mad_request *request, usec_t now)
{
    enum mad_agent agent = mad_agent_of(request->query);
    bool check_lid = mad_is_routed_by_lid(request->query) && request->argument != gate->lid;
    bool allowed = agent == AGENT_PEER
                       ? rate_limit_spend(&gate->wire_drained_at, now, 1, GATE_WIRE_SPACING, GATE_WIRE_BURST)
                       : rate_limit_spend(&gate->local_drained_at, now, check_lid ? 1 + GATE_LID_COST : 1,
                                          GATE_LOCAL_SPACING, GATE_LOCAL_BURST);

    if (!allowed)
        return -EBUSY;
    return check_lid ? GATE_CHECK_LID : GATE_SEND;
}
