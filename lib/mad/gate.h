/* What hca_exporter_umad lets through to a port, and how often. The caller does the I/O and the locking. */
#pragma once

#include "lib/mad/query.h"
#include "lib/rdma/pkey.h"

/* Connections that may have one port open. It is also how many threads a hung port can hold. */
#define GATE_MOST_USERS 4

/* Queries that stay in the adapter: three times what the shortest poll interval needs. */
#define GATE_LOCAL_BURST 100
#define GATE_LOCAL_SPACING (10 * MILLISECOND)
/* Queries that go on the wire: a few links coming up in a row. */
#define GATE_WIRE_BURST 30
#define GATE_WIRE_SPACING SECOND
/* What reading the port's LID from sysfs counts as. */
#define GATE_LID_COST 5

/* One port's. Zeroed, it is ready. */
struct gate {
    unsigned users;
    uint16_t lid; /* as sysfs last gave it */
    struct pkey_choice pkey;
    /* When all that was let through would have been sent at the steady rate. */
    usec_t local_drained_at, wire_drained_at;
};

/* -EBADMSG unless `message` is a valid request. */
int gate_parse(const void *message, size_t size, struct mad_request *ret);

/* -EBUSY if the port has all the users that it may. */
int gate_enter(struct gate *gate);
void gate_leave(struct gate *gate);

enum { GATE_SEND, GATE_CHECK_LID };

/* GATE_CHECK_LID where the request names a LID that is not known to be the port's; -EBUSY over the rate. */
int gate_admit(struct gate *gate, const struct mad_request *request, usec_t now);
