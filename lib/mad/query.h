/*
 * The fixed list of management datagrams (MADs) that can be sent. All are Gets, to the local port or to the other end
 * of its cable. Nothing here does I/O.
 */
#pragma once

#include <infiniband/umad.h>

#include "lib/util/base.h"
#include "lib/util/clock.h"

#define MAD_SIZE 256
#define MAD_DATA_SIZE 192
#define PERMISSIVE_LID 0xffff

/* These numbers travel between two programs, which an upgrade restarts at different times: only append. */
enum mad_query {
    PMA_CLASS_INFO,
    PMA_COUNTERS,
    PMA_EXTENDED_COUNTERS,
    PMA_RECEIVE_DETAILS,
    PMA_DISCARD_DETAILS,
    PMA_FEC_COUNTERS,
    LOCAL_NODE_INFO,
    LOCAL_PORT_INFO,
    LOCAL_FDR10_INFO,
    PEER_NODE_INFO,
    PEER_PORT_INFO,
    PEER_FDR10_INFO,
    PEER_DESCRIPTION,
    VENDOR_GENERAL_INFO,
    REGISTER_BIT_ERRORS,
    REGISTER_FEC_COUNTS,
    REGISTER_RETRANSMISSIONS,
    REGISTER_HISTOGRAM,
    REGISTER_HISTOGRAM_BINS,
    REGISTER_STATUS,
    REGISTER_MODULE,
    REGISTER_LAST_DROP,
    REGISTER_LANE_MAP,
    MAD_QUERIES,
};

/* Who answers: the port's performance agent, its subnet management agent, the neighbour's, or NVIDIA's firmware. */
enum mad_agent { AGENT_PERFORMANCE, AGENT_LOCAL, AGENT_PEER, AGENT_VENDOR };

struct mad_request {
    char device[UMAD_CA_NAME_LEN];
    uint8_t port;
    uint8_t query;
    /* The port's own LID where it is routed by LID; the neighbour's port where one is meant; else 0. */
    uint16_t argument;
};

/* An attribute without its keys, or a register without the words that choose its page. Padded with zeros. */
struct mad_data {
    uint8_t bytes[MAD_DATA_SIZE];
};

enum mad_agent mad_agent_of(enum mad_query query);
/* How long its answer is waited for. */
usec_t mad_timeout_of(enum mad_query query);
uint8_t mad_class_of(enum mad_query query);
/* The others go by directed route. */
bool mad_is_routed_by_lid(enum mad_query query);

/* The functions below take only requests that pass this. */
bool mad_request_is_valid(const struct mad_request *request);

void mad_encode(const struct mad_request *request, uint32_t transaction, uint8_t mad[static MAD_SIZE]);

/*
 * -ENOMSG if `mad` belongs to another transaction, -EBADMSG if it is no proper answer, -EAGAIN if the agent is busy,
 * and -EOPNOTSUPP if it refuses.
 */
int mad_decode(const struct mad_request *request, uint32_t transaction, const uint8_t *mad, size_t size,
               struct mad_data *ret);

/* A big-endian field of up to 64 bits, which begins `offset` bits into the attribute. */
uint64_t mad_bits(const struct mad_data *data, unsigned offset, unsigned bits);

static inline uint64_t mad_field(const struct mad_data *data, unsigned byte, unsigned bits)
{
    return mad_bits(data, byte * 8, bits);
}

/* Bits `high` down to `low` of the 32-bit word at `byte`, which is how NVIDIA describes its registers. */
static inline uint64_t mad_word_bits(const struct mad_data *data, unsigned byte, unsigned high, unsigned low)
{
    return mad_bits(data, byte * 8 + 31 - high, high - low + 1);
}
