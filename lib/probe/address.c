#include "lib/probe/address.h"

#include "lib/rdma/gid.h"
#include "lib/rdma/pkey.h"

static bool choose_gid(const struct port *port, int count, struct ibv_ah_attr *path)
{
    struct gid gid;

    if (port_find_best_gid(port, count, &gid) < 0 || gid.rank == GID_UNUSED)
        return false;
    path->is_global = true;
    path->grh = (struct ibv_global_route){.sgid_index = (uint8_t)gid.index, .hop_limit = 64};
    memcpy(path->grh.dgid.raw, &gid.address, sizeof(gid.address));
    return true;
}

/* Two limited members of a partition may not talk, and on a partitioned fabric the first key is often one. */
static bool choose_pkey(const struct port *port, uint16_t count, uint16_t *ret)
{
    for (uint16_t index = 0; index < count; index++) {
        uint16_t key;

        if (pkey_read(port->home.tree, port->device->name, (unsigned)port->number, index, &key) < 0)
            return index == 0;
        if ((key & PKEY_FULL_MEMBER) && (key & PKEY_PARTITION)) {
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
