#include "lib/mad/query.h"

#include <endian.h>
#include <errno.h>
#include <infiniband/umad_sm.h>
#include <string.h>

#define LOCAL_TIMEOUT (250 * MILLISECOND)
/*
 * An agent may take 4.096 us times 2 to the power of its RespTimeValue. A switch tells its own only in an answer, so
 * this allows for 19, or 2.15 s.
 */
#define PEER_TIMEOUT (2250 * MILLISECOND)

#define CLASS_VERSION 1
#define DATA_OFFSET offsetof(struct umad_smp, data)
#define PORT_SELECT 1
#define LAST_UNICAST_LID 0xbfff
#define LAST_PORT 254
#define M_KEY_SIZE 8
#define MELLANOX_PORT_INFO 0xff90

/*
 * NVIDIA's vendor class. Its other attributes can write to the chip, and a Get of a register can clear counters through
 * a bit in its second word. So a request holds the two words from the table below and nothing else.
 */
#define VENDOR_CLASS 0x0a
#define GENERAL_INFO 0x17
#define ACCESS_REGISTER 0x51
#define VENDOR_DATA_OFFSET 32
#define REGISTER_OFFSET 36
#define PAGE_OFFSET 44
/* Each function knows its own port as 1. */
#define OWN_PORT 0x00010000
#define IN_MICROWATTS 0x20000000

enum { PMLP = 0x5002, PPCNT = 0x5008, PDDR = 0x5031, PPHCR = 0x503e };

_Static_assert(sizeof(struct umad_smp) == MAD_SIZE, "an SMP fills a MAD");

static const struct kind {
    enum mad_agent agent;
    uint16_t attribute;
    bool names_port;
    /* The bytes of the reply that are passed on. Keys lie outside them. */
    uint8_t from, to;
    uint16_t register_id;
    uint32_t register_words[2];
} kinds[MAD_QUERIES] = {
    [PMA_CLASS_INFO] = {AGENT_PERFORMANCE, UMAD_ATTR_CLASS_PORT_INFO, false, 0, 8},
    [PMA_COUNTERS] = {AGENT_PERFORMANCE, 0x12, true, 0, 44},
    [PMA_EXTENDED_COUNTERS] = {AGENT_PERFORMANCE, 0x1d, true, 0, 184},
    [PMA_RECEIVE_DETAILS] = {AGENT_PERFORMANCE, 0x15, true, 0, 16},
    [PMA_DISCARD_DETAILS] = {AGENT_PERFORMANCE, 0x16, true, 0, 12},
    [PMA_FEC_COUNTERS] = {AGENT_PERFORMANCE, 0x1f, true, 0, 152},
    [LOCAL_NODE_INFO] = {AGENT_LOCAL, UMAD_SM_ATTR_NODE_INFO, false, 0, 40},
    [LOCAL_PORT_INFO] = {AGENT_LOCAL, UMAD_SM_ATTR_PORT_INFO, true, M_KEY_SIZE, 64},
    [LOCAL_FDR10_INFO] = {AGENT_LOCAL, MELLANOX_PORT_INFO, true, 0, 16},
    [PEER_NODE_INFO] = {AGENT_PEER, UMAD_SM_ATTR_NODE_INFO, false, 0, 40},
    [PEER_PORT_INFO] = {AGENT_PEER, UMAD_SM_ATTR_PORT_INFO, true, M_KEY_SIZE, 64},
    [PEER_FDR10_INFO] = {AGENT_PEER, MELLANOX_PORT_INFO, true, 0, 16},
    [PEER_DESCRIPTION] = {AGENT_PEER, UMAD_SM_ATTR_NODE_DESC, false, 0, 64},
    [VENDOR_GENERAL_INFO] = {AGENT_VENDOR, GENERAL_INFO, false, 128, 132},
    [REGISTER_BIT_ERRORS] = {AGENT_VENDOR, ACCESS_REGISTER, false, 0, 132, PPCNT, {OWN_PORT | 0x16}},
    [REGISTER_FEC_COUNTS] = {AGENT_VENDOR, ACCESS_REGISTER, false, 0, 192, PPCNT, {OWN_PORT | 0x12}},
    [REGISTER_RETRANSMISSIONS] = {AGENT_VENDOR, ACCESS_REGISTER, false, 0, 40, PPCNT, {OWN_PORT | 0x22}},
    [REGISTER_HISTOGRAM] = {AGENT_VENDOR, ACCESS_REGISTER, false, 0, 152, PPCNT, {OWN_PORT | 0x23}},
    [REGISTER_HISTOGRAM_BINS] = {AGENT_VENDOR, ACCESS_REGISTER, false, 0, 92, PPHCR, {OWN_PORT}},
    [REGISTER_STATUS] = {AGENT_VENDOR, ACCESS_REGISTER, false, 0, 8, PDDR, {OWN_PORT, 1}},
    [REGISTER_MODULE] = {AGENT_VENDOR, ACCESS_REGISTER, false, 0, 160, PDDR, {OWN_PORT, IN_MICROWATTS | 3}},
    [REGISTER_LAST_DROP] = {AGENT_VENDOR, ACCESS_REGISTER, false, 0, 12, PDDR, {OWN_PORT, 6}},
    [REGISTER_LANE_MAP] = {AGENT_VENDOR, ACCESS_REGISTER, false, 0, 36, PMLP, {OWN_PORT}},
};

enum mad_agent mad_agent_of(enum mad_query query)
{
    return kinds[query].agent;
}

uint8_t mad_class_of(enum mad_query query)
{
    static const uint8_t classes[] = {
        [AGENT_PERFORMANCE] = UMAD_CLASS_PERF_MGMT,
        [AGENT_LOCAL] = UMAD_CLASS_SUBN_DIRECTED_ROUTE,
        [AGENT_PEER] = UMAD_CLASS_SUBN_DIRECTED_ROUTE,
        [AGENT_VENDOR] = VENDOR_CLASS,
    };

    return classes[mad_agent_of(query)];
}

bool mad_is_routed_by_lid(enum mad_query query)
{
    return mad_class_of(query) != UMAD_CLASS_SUBN_DIRECTED_ROUTE;
}

usec_t mad_timeout_of(enum mad_query query)
{
    return mad_agent_of(query) == AGENT_PEER ? PEER_TIMEOUT : LOCAL_TIMEOUT;
}

/* It becomes part of a path. */
static bool is_device_name(const char name[static UMAD_CA_NAME_LEN])
{
    return memchr(name, '\0', UMAD_CA_NAME_LEN) && name[0] != '\0' && name[0] != '.' && !strchr(name, '/');
}

bool mad_request_is_valid(const struct mad_request *request)
{
    /* To libibumad, port 0 means any port. */
    if (!is_device_name(request->device) || request->port == 0 || request->port > LAST_PORT ||
        request->query >= MAD_QUERIES)
        return false;

    const struct kind *kind = &kinds[request->query];
    if (mad_is_routed_by_lid(request->query))
        return request->argument >= 1 && request->argument <= LAST_UNICAST_LID;
    return request->argument <= (kind->agent == AGENT_PEER && kind->names_port ? LAST_PORT : 0);
}

static struct umad_smp make_get(const struct mad_request *request, uint32_t transaction)
{
    const struct kind *kind = &kinds[request->query];
    /* Every class has the same header, and a performance MAD has its data in the same place too. */
    struct umad_smp get = {
        .base_version = UMAD_BASE_VERSION,
        .mgmt_class = mad_class_of(request->query),
        .class_version = CLASS_VERSION,
        .method = UMAD_METHOD_GET,
        .tid = htobe64(transaction),
        .attr_id = htobe16(kind->attribute),
    };

    if (kind->agent == AGENT_PERFORMANCE) {
        get.data[PORT_SELECT] = kind->names_port ? request->port : 0;
        return get;
    }
    if (kind->agent == AGENT_VENDOR) {
        const uint32_t words[] = {htobe32(kind->register_words[0]), htobe32(kind->register_words[1])};

        get.attr_mod = htobe32(kind->register_id);
        memcpy((uint8_t *)&get + REGISTER_OFFSET, words, sizeof(words));
        return get;
    }
    get.dr_slid = get.dr_dlid = htobe16(PERMISSIVE_LID);
    if (kind->names_port)
        get.attr_mod = htobe32(kind->agent == AGENT_PEER ? request->argument : request->port);
    if (kind->agent == AGENT_PEER) {
        get.hop_cnt = 1;
        get.initial_path[1] = request->port;
    }
    return get;
}

void mad_encode(const struct mad_request *request, uint32_t transaction, uint8_t mad[static MAD_SIZE])
{
    struct umad_smp get = make_get(request, transaction);

    memcpy(mad, &get, MAD_SIZE);
}

/* Where the reply's data begins. -EBADMSG if it holds another block, group or page of a register than was asked for. */
static int find_data(const struct kind *kind, const uint8_t *get, const uint8_t *reply)
{
    enum { BLOCK = VENDOR_DATA_OFFSET, GROUP = REGISTER_OFFSET + 3, PAGE = REGISTER_OFFSET + 7 };

    if (kind->agent != AGENT_VENDOR)
        return DATA_OFFSET;
    if (kind->attribute == GENERAL_INFO)
        return VENDOR_DATA_OFFSET;
    if (reply[BLOCK] != 0 || reply[BLOCK + 1] != 0)
        return -EBADMSG;
    if (kind->register_id == PPCNT)
        return reply[GROUP] == get[GROUP] ? PAGE_OFFSET : -EBADMSG;
    if (kind->register_id == PDDR)
        return reply[PAGE] == get[PAGE] ? PAGE_OFFSET : -EBADMSG;
    return REGISTER_OFFSET;
}

int mad_decode(const struct mad_request *request, uint32_t transaction, const uint8_t *mad, size_t size,
               struct mad_data *ret)
{
    const struct kind *kind = &kinds[request->query];
    struct umad_smp get = make_get(request, transaction), reply;

    if (size != MAD_SIZE)
        return -EBADMSG;
    memcpy(&reply, mad, MAD_SIZE);
    /* The kernel puts its own number in the high half. */
    if ((uint32_t)be64toh(reply.tid) != transaction)
        return -ENOMSG;
    if (reply.base_version != get.base_version || reply.mgmt_class != get.mgmt_class ||
        reply.method != UMAD_METHOD_GET_RESP || reply.attr_id != get.attr_id || reply.attr_mod != get.attr_mod)
        return -EBADMSG;

    unsigned status = be16toh(reply.status);
    if (!mad_is_routed_by_lid(request->query))
        status &= ~(unsigned)UMAD_SMP_DIRECTION;
    /* A redirection counts as a refusal, since following it would lead off the list. */
    if (status != 0)
        return status == UMAD_STATUS_BUSY ? -EAGAIN : -EOPNOTSUPP;

    int start = find_data(kind, (const uint8_t *)&get, mad);
    if (start < 0)
        return start;
    *ret = (struct mad_data){0};
    memcpy(ret->bytes + kind->from, mad + start + kind->from, (size_t)(kind->to - kind->from));
    return 0;
}

uint64_t mad_bits(const struct mad_data *data, unsigned offset, unsigned bits)
{
    uint64_t value = 0;

    for (unsigned end = offset + bits, taken; offset < end; offset += taken) {
        unsigned left_in_byte = 8 - offset % 8;

        taken = MIN(left_in_byte, end - offset);
        value = value << taken | (data->bytes[offset / 8] >> (left_in_byte - taken) & ((1U << taken) - 1));
    }
    return value;
}
