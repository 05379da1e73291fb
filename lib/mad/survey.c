#include "lib/mad/survey.h"

#include <errno.h>
#include <string.h>

#include "lib/rdma/port_status.h"

#define NODE_SWITCH 2
#define VENDOR_ID_MELLANOX 0x0002c9
#define VENDOR_ID_BULL 0x00119f
#define NO_EXTENDED_SPEED 30
/* From this protection level on, a Get without the M_Key is ignored. */
#define PROTECTS_GETS 2

enum { HAS_EXTENDED_SPEEDS = 1 << 14, HAS_MASK2 = 1 << 15, HAS2_SECOND_EXTENDED_SPEEDS = 1 << 11 };

#define SPEED_BIT(speed) (1U << (speed))
#define EXTENDED_SPEEDS (~(SPEED_BIT(SPEED_FDR) - 1))

enum { SUPPORTED, ENABLED, ACTIVE, ASPECTS };

/* Offsets, of bits unless named otherwise, in PortInfo and in Mellanox's extension of it. */
static const struct {
    unsigned width_byte, basic, extended, second_extended, fdr10_byte;
} places[ASPECTS] = {
    [SUPPORTED] = {30, 32 * 8, 62 * 8 + 4, 56 * 8 + 3, 7},
    [ENABLED] = {29, 35 * 8 + 4, 63 * 8 + 4, 56 * 8 + 6, 11},
    [ACTIVE] = {31, 35 * 8, 62 * 8, 56 * 8 + 1, 15},
};

struct end {
    unsigned speeds[ASPECTS]; /* of SPEED_BIT() */
    unsigned widths[ASPECTS]; /* as in PortInfo */
};

struct asker {
    survey_getter *get;
    void *context;
};

static int ask(const struct asker *asker, enum mad_query query, unsigned argument, struct mad_data *ret)
{
    return asker->get(asker->context, query, (uint16_t)argument, ret);
}

static bool is_up(const struct mad_data *port_info)
{
    return mad_bits(port_info, 32 * 8 + 4, 4) >= PORT_INIT;
}

/* `masks` is the PortInfo with the capability masks, which a switch keeps on its port 0. */
static struct end parse_end(const struct mad_data *info, const struct mad_data *masks)
{
    uint64_t mask = mad_field(masks, 20, 32), mask2 = mask & HAS_MASK2 ? mad_field(masks, 60, 16) : 0;
    bool extended_disabled = mad_bits(info, 63 * 8 + 3, 5) == NO_EXTENDED_SPEED;
    struct end end;

    for (size_t i = 0; i < ASPECTS; i++) {
        uint64_t speeds = mad_bits(info, places[i].basic, 4) & (SPEED_BIT(SPEED_FDR10) - 1);

        if (mask & HAS_EXTENDED_SPEEDS && !(i == ENABLED && extended_disabled))
            speeds |= mad_bits(info, places[i].extended, 4) << SPEED_FDR;
        /* The bit above XDR lands on SPEED_UNKNOWN. */
        if (mask2 & HAS2_SECOND_EXTENDED_SPEEDS)
            speeds |= mad_bits(info, places[i].second_extended, 2) << SPEED_XDR;
        end.speeds[i] = (unsigned)speeds;
        end.widths[i] = info->bytes[places[i].width_byte];
    }
    return end;
}

static struct link_mode best_of(unsigned speeds, unsigned widths)
{
    static const struct {
        unsigned bit, lanes;
    } widest_first[] = {{8, 12}, {4, 8}, {2, 4}, {16, 2}, {1, 1}};
    struct link_mode mode = {SPEED_UNKNOWN, 0};

    for (enum link_speed speed = SPEED_SDR; speed <= SPEED_UNKNOWN; speed++)
        if (speeds & SPEED_BIT(speed))
            mode.speed = speed;
    FOREACH (width, widest_first)
        if (mode.lanes == 0 && widths & width->bit)
            mode.lanes = width->lanes;
    return mode;
}

static bool may_know_fdr10(const struct mad_data *node_info)
{
    uint64_t vendor = mad_field(node_info, 37, 24);

    return vendor == VENDOR_ID_MELLANOX || vendor == VENDOR_ID_BULL;
}

static int add_fdr10(const struct asker *asker, enum mad_query query, unsigned port, struct end *end)
{
    struct mad_data data;
    int r = ask(asker, query, port, &data);

    for (size_t i = 0; r == 0 && i < ASPECTS; i++)
        if (data.bytes[places[i].fdr10_byte] & 1)
            end->speeds[i] |= SPEED_BIT(SPEED_FDR10);
    return r == -EOPNOTSUPP ? 0 : r;
}

/* FDR10 is in a vendor's attribute, which is asked for only where it could change the result. */
static int ask_for_fdr10(const struct asker *asker, const struct mad_data *peer_node, unsigned peer_port,
                         struct end *local, struct end *peer)
{
    unsigned common = local->speeds[ACTIVE] & local->speeds[ENABLED] & peer->speeds[ENABLED];
    struct mad_data node;

    if (common & EXTENDED_SPEEDS || !may_know_fdr10(peer_node))
        return 0;

    int r = ask(asker, LOCAL_NODE_INFO, 0, &node);
    if (r == 0 && may_know_fdr10(&node))
        r = add_fdr10(asker, LOCAL_FDR10_INFO, 0, local);
    if (r == 0 && local->speeds[SUPPORTED] & SPEED_BIT(SPEED_FDR10))
        r = add_fdr10(asker, PEER_FDR10_INFO, peer_port, peer);
    return r;
}

static int survey_peer(const struct asker *asker, struct end *local, struct survey *survey)
{
    struct mad_data node, info, masks, description;
    int r = ask(asker, PEER_NODE_INFO, 0, &node);

    if (r < 0)
        return r;
    survey->peer_guid = mad_field(&node, 12, 64);
    survey->peer_port = node.bytes[36];
    if ((r = ask(asker, PEER_PORT_INFO, survey->peer_port, &info)) < 0)
        return r;
    masks = info;
    if (node.bytes[2] == NODE_SWITCH && (r = ask(asker, PEER_PORT_INFO, 0, &masks)) < 0)
        return r;
    if ((r = ask(asker, PEER_DESCRIPTION, 0, &description)) < 0)
        return r;
    memcpy(survey->peer_description, description.bytes, NODE_DESCRIPTION_SIZE);

    struct end peer = parse_end(&info, &masks);
    if ((r = ask_for_fdr10(asker, &node, survey->peer_port, local, &peer)) < 0)
        return r;

    unsigned speeds = local->speeds[SUPPORTED] & peer.speeds[SUPPORTED];
    unsigned widths = local->widths[SUPPORTED] & peer.widths[SUPPORTED];
    survey->active = best_of(local->speeds[ACTIVE], local->widths[ACTIVE]);
    survey->best = best_of(speeds, widths);
    survey->enabled = best_of(speeds & local->speeds[ENABLED] & peer.speeds[ENABLED],
                              widths & local->widths[ENABLED] & peer.widths[ENABLED]);
    return 0;
}

int survey_link(survey_getter *get, void *context, struct survey *ret)
{
    const struct asker asker = {get, context};
    struct survey survey = {0};
    struct mad_data info;
    int r = ask(&asker, LOCAL_PORT_INFO, 0, &info);

    if (r < 0)
        return r == -ETIMEDOUT ? -ENOKEY : r == -EOPNOTSUPP ? -EPERM : r;
    if (!is_up(&info))
        return -ENOLINK;

    struct end local = parse_end(&info, &info);
    r = survey_peer(&asker, &local, &survey);
    /* Silence on a link that has just dropped says nothing about the neighbour. */
    if (r == -ETIMEDOUT && ask(&asker, LOCAL_PORT_INFO, 0, &info) == 0 && !is_up(&info))
        return -ENOLINK;
    if (r == -ETIMEDOUT && mad_bits(&info, 34 * 8, 2) >= PROTECTS_GETS)
        return -EKEYREJECTED;
    if (r == 0)
        *ret = survey;
    return r;
}
