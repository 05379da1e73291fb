/* A port's performance management agent (PMA): when it can be asked, what it offers, and its standard counters. */
#pragma once

#include "lib/mad/session.h"
#include "lib/rdma/port_counters.h"

struct pma_capabilities {
    bool wide_traffic, cast_packets; /* PortCountersExtended, and its unicast and multicast counters */
    bool wide_errors, transmit_wait, reed_solomon;
    /* mlx5's kernel code, which gives PortCounters for any attribute that it does not know. */
    bool is_kernel_responder;
};

struct pma_capabilities pma_parse_capabilities(const struct mad_data *class_info);

struct pma_reading {
    uint64_t value;
    unsigned bits; /* 0: the attribute does not give this counter */
};

/* From PMA_COUNTERS or PMA_EXTENDED_COUNTERS. Traffic comes from only one of the two. */
void pma_parse_counters(const struct pma_capabilities *offered, enum mad_query query, const struct mad_data *data,
                        struct pma_reading ret[static PORT_COUNTERS]);

/* What a collector remembers of the agent. Zeroed, it is ready. */
struct pma {
    struct pma_capabilities offered; /* valid once pma_begin() has succeeded */
    bool knows_offer, has_worked;
    uint16_t lid;
    uint64_t changes;
    struct backoff backoff;
};

/* Whether the agent can be reached at all: only by LID, and so only on an active port. */
bool pma_is_reachable(struct port *port);

/* A Get to a LID that is no longer ours would cross the fabric and bring back another node's counters. */
int port_current_lid(struct port *port);

/* Offers port_status() the state and LID for one firmware command, in place of five, where no key forbids it. */
void pma_confirm_status(struct mad_session *session);

/* Prepares this poll's Gets. After 0, and only then, pass their outcome to pma_end(). */
int pma_begin(struct pma *pma, struct mad_session *session);
int pma_get(const struct pma *pma, struct mad_session *session, enum mad_query query, struct mad_data *ret);
int pma_end(struct pma *pma, struct mad_session *session, int result);
