#include "lib/mad/pma.h"

#include <errno.h>

enum {
    CAN_EXTENDED_WIDTH = 1 << 9,
    CAN_EXTENDED_WIDTH_WITHOUT_CAST = 1 << 10,
    CAN_TRANSMIT_WAIT = 1 << 12,
    CAN_REED_SOLOMON = 1 << 14,
    CAN2_EXTENDED_ERRORS = 1 << 1,
};

/* In polls. An agent that has never answered may be behind a key or a partition, where each try is reported. */
#define LONGEST_SILENT_BACKOFF 720

/* Offsets, 0 for none: of bits in PortCounters, and of bytes in PortCountersExtended. */
static const struct {
    unsigned narrow_bit, wide_byte;
} places[PORT_COUNTERS] = {
    [TRANSMIT_DATA] = {24 * 8, 8},
    [RECEIVE_DATA] = {28 * 8, 16},
    [TRANSMIT_PACKETS] = {32 * 8, 24},
    [RECEIVE_PACKETS] = {36 * 8, 32},
    [TRANSMIT_UNICAST] = {0, 40},
    [RECEIVE_UNICAST] = {0, 48},
    [TRANSMIT_MULTICAST] = {0, 56},
    [RECEIVE_MULTICAST] = {0, 64},
    [SYMBOL_ERRORS] = {4 * 8, 72},
    [LINK_RECOVERIES] = {6 * 8, 80},
    [LINK_DOWNED] = {7 * 8, 88},
    [RECEIVE_ERRORS] = {8 * 8, 96},
    [REMOTE_PHYSICAL_ERRORS] = {10 * 8, 104},
    [SWITCH_RELAY_ERRORS] = {12 * 8, 112},
    [TRANSMIT_DISCARDS] = {14 * 8, 120},
    [TRANSMIT_CONSTRAINT_ERRORS] = {16 * 8, 128},
    [RECEIVE_CONSTRAINT_ERRORS] = {17 * 8, 136},
    [LINK_INTEGRITY_ERRORS] = {19 * 8, 144},
    [BUFFER_OVERRUNS] = {19 * 8 + 4, 152},
    [VL15_DROPPED] = {22 * 8, 160},
    [TRANSMIT_WAIT] = {40 * 8, 168},
};

struct pma_capabilities pma_parse_capabilities(const struct mad_data *class_info)
{
    uint64_t mask = mad_field(class_info, 2, 16), mask2 = mad_field(class_info, 4, 27);
    bool is_kernel = mask == CAN_EXTENDED_WIDTH && mask2 == 0;
    bool extended = mask & (CAN_EXTENDED_WIDTH | CAN_EXTENDED_WIDTH_WITHOUT_CAST);

    return (struct pma_capabilities){
        .wide_traffic = extended,
        .cast_packets = mask & CAN_EXTENDED_WIDTH,
        .wide_errors = extended && mask2 & CAN2_EXTENDED_ERRORS,
        .transmit_wait = mask & CAN_TRANSMIT_WAIT || is_kernel, /* which fills it without saying so */
        .reed_solomon = mask & CAN_REED_SOLOMON,
        .is_kernel_responder = is_kernel,
    };
}

static bool is_given(const struct pma_capabilities *offered, bool wide, enum port_counter which)
{
    if (places[which].wide_byte == 0)
        return false;
    if (which < TRAFFIC_TOTALS)
        return wide == offered->wide_traffic;
    if (which < FIRST_ERROR_COUNTER)
        return wide && offered->cast_packets;
    return wide ? offered->wide_errors : which != TRANSMIT_WAIT || offered->transmit_wait;
}

void pma_parse_counters(const struct pma_capabilities *offered, enum mad_query query, const struct mad_data *data,
                        struct pma_reading ret[static PORT_COUNTERS])
{
    bool wide = query == PMA_EXTENDED_COUNTERS;

    for (enum port_counter which = 0; which < PORT_COUNTERS; which++) {
        unsigned offset = wide ? places[which].wide_byte * 8 : places[which].narrow_bit;
        unsigned bits = !is_given(offered, wide, which) ? 0 : wide ? 64 : port_counter_files[which].bits;

        ret[which] = (struct pma_reading){mad_bits(data, offset, bits), bits};
    }
}

bool pma_is_reachable(struct port *port)
{
    const struct port_status *status = port_status(port);

    return status->state == PORT_ACTIVE && lid_is_unicast(status->lid);
}

int port_current_lid(struct port *port)
{
    uint64_t lid;

    if (port->memory.netlink_worked)
        return port_status(port)->lid;
    /* Without netlink, the status may hold the LID of an earlier poll. */
    if (port->memory.fresh_lid_round != port->device->rounds.current) {
        port->memory.fresh_lid = folder_read_u64(&port->home, "lid", &lid) == 0 && lid <= UINT16_MAX ? (int)lid : 0;
        port->memory.fresh_lid_round = port->device->rounds.current;
    }
    return port->memory.fresh_lid;
}

void pma_confirm_status(struct mad_session *session)
{
    struct mad_data info;

    if (!port_status_can_be_confirmed(session->port) || !mad_port_info_is_open(session->port) ||
        mad_get(session, LOCAL_PORT_INFO, 0, &info) < 0)
        return;

    const struct port_status seen = {
        .state = (int)mad_bits(&info, 32 * 8 + 4, 4),
        .physical_state = (int)mad_bits(&info, 33 * 8, 4),
        .lid = (int)mad_field(&info, 16, 16),
        .sm_lid = (int)mad_field(&info, 18, 16),
    };
    port_confirm_status(session->port, &seen);
}

int pma_begin(struct pma *pma, struct mad_session *session)
{
    struct port *port = session->port;
    struct mad_data data;

    if (!pma_is_reachable(port))
        return -ENOLINK;
    if (pma->changes != port->memory.changes) {
        pma->changes = port->memory.changes;
        pma->knows_offer = false;
        pma->backoff = (struct backoff){0};
    }

    int r = backoff_check(&pma->backoff, &port->device->rounds);
    if (r < 0)
        return r;
    /* Where the LID costs a query of its own, a try that is bound to fail should not pay for it. */
    if (!port->memory.netlink_worked && !pma->knows_offer && (r = mad_open(session)) < 0)
        return pma_end(pma, session, r);

    int lid = port_current_lid(port);
    if (!lid_is_unicast(lid))
        return -ENOLINK;
    pma->lid = (uint16_t)lid;
    if (pma->knows_offer)
        return 0;
    r = pma_get(pma, session, PMA_CLASS_INFO, &data);
    if (r < 0)
        return pma_end(pma, session, r);
    pma->offered = pma_parse_capabilities(&data);
    pma->knows_offer = true;
    return 0;
}

int pma_get(const struct pma *pma, struct mad_session *session, enum mad_query query, struct mad_data *ret)
{
    return mad_get(session, query, pma->lid, ret);
}

int pma_end(struct pma *pma, struct mad_session *session, int result)
{
    const struct port *port = session->port;

    if (result == -ECANCELED)
        return result;
    pma->has_worked |= result == 0;
    pma->knows_offer &= result == 0;
    return backoff_record(&pma->backoff, &port->device->rounds, result,
                          result == -ETIMEDOUT && !pma->has_worked ? LONGEST_SILENT_BACKOFF : LONGEST_BACKOFF);
}
