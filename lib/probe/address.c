#include "lib/probe/address.h"

#include <arpa/inet.h>

#define FULL_MEMBER 0x8000
#define PARTITION 0x7fff
/* A queue pair names its GID in one byte. */
#define MOST_GIDS 256

/* From worst to best. */
enum gid_rank { GID_UNUSED, GID_VERSION_1, GID_LINK_LOCAL, GID_IPV6, GID_IPV4 };

static enum gid_rank read_gid(const struct port *port, int index, union ibv_gid *ret)
{
    const struct folder *home = &port->home;
    char text[VALUE_SIZE];
    struct in6_addr gid;

    if (tree_read(home->tree, text, "%s/gids/%d", home->path, index) < 0 || inet_pton(AF_INET6, text, &gid) != 1)
        return GID_UNUSED;
    memcpy(ret->raw, &gid, sizeof(gid));
    /* Old kernels show an unused entry as the bare link-local prefix. */
    if (IN6_IS_ADDR_UNSPECIFIED(&gid) || (IN6_IS_ADDR_LINKLOCAL(&gid) && ret->global.interface_id == 0))
        return GID_UNUSED;
    if (tree_read(home->tree, text, "%s/gid_attrs/types/%d", home->path, index) < 0 || !equal(text, "RoCE v2"))
        return GID_VERSION_1;
    if (IN6_IS_ADDR_V4MAPPED(&gid))
        return gid.s6_addr[12] == 169 && gid.s6_addr[13] == 254 ? GID_LINK_LOCAL : GID_IPV4;
    return IN6_IS_ADDR_LINKLOCAL(&gid) ? GID_LINK_LOCAL : GID_IPV6;
}

static bool choose_gid(const struct port *port, int count, struct ibv_ah_attr *path)
{
    enum gid_rank best = GID_UNUSED;

    for (int index = 0; index < MIN(count, MOST_GIDS) && best != GID_IPV4; index++) {
        union ibv_gid gid;
        enum gid_rank rank = read_gid(port, index, &gid);

        if (rank > best) {
            best = rank;
            path->is_global = true;
            path->grh = (struct ibv_global_route){.dgid = gid, .sgid_index = (uint8_t)index, .hop_limit = 64};
        }
    }
    return best != GID_UNUSED;
}

/* Two limited members of a partition may not talk, and on a partitioned fabric the first key is often one. */
static bool choose_pkey(const struct port *port, uint16_t count, uint16_t *ret)
{
    for (uint16_t index = 0; index < count; index++) {
        uint64_t key;

        if (tree_read_u64(port->home.tree, &key, "%s/pkeys/%d", port->home.path, index) < 0)
            return index == 0;
        if ((key & FULL_MEMBER) && (key & PARTITION)) {
            *ret = index;
            return true;
        }
    }
    return count == 0;
}

bool address_choose(struct port *port, const struct ibv_port_attr *attributes, struct address *ret,
                    struct probe_report *report)
{
    *ret = (struct address){.path.port_num = (uint8_t)port->number, .mtu = attributes->active_mtu};
    if (attributes->link_layer == IBV_LINK_LAYER_ETHERNET)
        return choose_gid(port, attributes->gid_tbl_len, &ret->path) ||
               probe_end(report, PROBE_NO_ADDRESS, "the port has no GID; give its interface an IP address");

    ret->path.dlid = attributes->lid;
    if (!lid_is_unicast(attributes->lid))
        return probe_end(report, PROBE_NO_ADDRESS, "the subnet manager has given the port no LID");
    if ((attributes->flags & IBV_QPF_GRH_REQUIRED) && !choose_gid(port, 1, &ret->path))
        return probe_end(report, PROBE_NO_ADDRESS, "the port needs a GID and has none");
    return choose_pkey(port, attributes->pkey_tbl_len, &ret->pkey_index) ||
           probe_end(report, PROBE_NO_ADDRESS, "the port is a full member of no partition");
}

bool address_equal(const struct address *a, const struct address *b)
{
    return a->path.dlid == b->path.dlid && a->pkey_index == b->pkey_index && a->mtu == b->mtu &&
           a->path.grh.sgid_index == b->path.grh.sgid_index &&
           memcmp(a->path.grh.dgid.raw, b->path.grh.dgid.raw, sizeof(a->path.grh.dgid.raw)) == 0;
}
