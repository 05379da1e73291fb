/* What a job must get right to use a port: its GID, its MTU and its partitions. */
#include <stdio.h>

#include "collectors/collector.h"
#include "collectors/totals.h"
#include "lib/mad/session.h"
#include "lib/rdma/gid.h"
#include "lib/rdma/pkey.h"

/* Places in PortInfo: of a nibble, and of three counts of 16 bits. */
#define NEIGHBOR_MTU_BIT (36 * 8)
#define VIOLATIONS_BYTE 44
#define LARGEST_MTU_CODE 5

enum { PARTITION, GID_INDEX, GID_INFO, ROUTABLE, GUID, MTU, VIOLATIONS };

static const struct family families[] = {
    [PARTITION] = {PER_PORT,
                   GAUGE,
                   "hca_port_partition_info",
                   "An InfiniBand partition of which the port is a full or limited member, and its index.",
                   {"pkey", "membership", "index"}},
    [GID_INDEX] = {PER_PORT, GAUGE, "hca_port_gid_index",
                   "Index of the routable RoCE v2 GID that NCCL would choose. Absent if there is none."},
    [GID_INFO] =
        {PER_PORT, GAUGE, "hca_port_gid_info", "The IP address and interface of that GID.", {"address", "interface"}},
    /* Only for a port that speaks RoCE v2. */
    [ROUTABLE] = {PER_PORT, FACT, "port_has_routable_gid"},
    [GUID] = {PER_PORT, FACT, "port_guid", NULL, {"guid"}},
    [MTU] = {PER_PORT, GAUGE, "hca_port_mtu_bytes", "The active MTU: the most data in one RDMA packet."},
    [VIOLATIONS] = {PER_PORT,
                    COUNTER,
                    "hca_port_key_violations_total",
                    "Packets refused for a wrong key: m_key, p_key or q_key. Absent while stuck at 65,535.",
                    {"key"}},
};

/* Its key is the P_Key, with the bit of full membership. */
SHARE_FAMILY(hca_port_partition_info, PARTITION);
SHARE_FAMILY(hca_port_gid_index, GID_INDEX);
SHARE_FAMILY(hca_port_gid_info, GID_INFO);
SHARE_FAMILY(fact_port_has_routable_gid, ROUTABLE);
SHARE_FAMILY(fact_port_guid, GUID);
SHARE_FAMILY(hca_port_mtu_bytes, MTU);

static void emit_guid(struct collection *c, const struct gid *gid)
{
    char text[sizeof("0x0123456789abcdef")] = "0x";

    for (size_t i = 0; i < 8; i++)
        snprintf(text + 2 + 2 * i, 3, "%02x", gid->address.s6_addr[8 + i]);
    emit(c, &families[GUID], COUNT(1), LABELS(text));
}

static void emit_roce_gid(struct collection *c, const struct port *port, const struct gid *gid)
{
    char address[INET6_ADDRSTRLEN], interface[VALUE_SIZE];
    bool is_routable = gid->rank >= GID_IPV6;

    emit(c, &families[ROUTABLE], COUNT(is_routable), NULL);
    if (!is_routable)
        return;
    gid_format(gid, address);
    (void)tree_read(port->home.tree, interface, "%s/gid_attrs/ndevs/%d", port->home.path, gid->index);
    emit(c, &families[GID_INDEX], COUNT((uint64_t)gid->index), NULL);
    emit(c, &families[GID_INFO], COUNT(1), LABELS(address, if_known(interface)));
}

static void emit_roce_mtu(struct collection *c, struct port *port)
{
    const char *netdev = port_status(port)->netdev;
    uint64_t mtu;

    if (*netdev && got_optional(c, tree_read_u64(port->home.tree, &mtu, NET_CLASS "/%s/mtu", netdev), "mtu") &&
        roce_mtu(mtu) > 0)
        emit(c, &families[MTU], COUNT(roce_mtu(mtu)), NULL);
}

static void collect_gid(struct collection *c, struct port *port)
{
    enum link_layer layer = port_link_layer(port);
    struct gid gid;

    if (layer == LAYER_UNKNOWN ||
        !got_optional(c, port_find_best_gid(port, layer == LAYER_ETHERNET ? UNKNOWN_GID_COUNT : 1, &gid), "gids"))
        return;
    if (layer == LAYER_INFINIBAND && gid.rank != GID_UNUSED)
        emit_guid(c, &gid);
    /* iWARP has a table too, with nothing of version 2 in it. */
    if (layer == LAYER_ETHERNET && gid.rank > GID_VERSION_1) {
        emit_roce_gid(c, port, &gid);
        emit_roce_mtu(c, port);
    }
}

/* Until the subnet manager has set a port up, its keys and MTU are the adapter's defaults. */
static bool is_managed(struct port *port)
{
    return port_link_layer(port) == LAYER_INFINIBAND && state_is_active(port_status(port)->state) &&
           !device_is_subdevice(port->device);
}

static void collect_partitions(struct collection *c, struct port *port)
{
    struct pkeys table;

    if (!is_managed(port) ||
        !got_optional(c, pkey_read_table(port->home.tree, port->device->name, (unsigned)port->number, &table), "pkeys"))
        return;
    for (unsigned i = 0; i < table.count; i++) {
        uint16_t key = table.keys[i];
        char partition[sizeof("0x7fff")], index[sizeof("4294967295")];

        snprintf(partition, sizeof(partition), "0x%04x", key & PKEY_PARTITION);
        snprintf(index, sizeof(index), "%u", i);
        if (key & PKEY_PARTITION)
            emit_keyed(c, &families[PARTITION], key, COUNT(1),
                       LABELS(partition, key & PKEY_FULL_MEMBER ? "full" : "limited", index));
    }
}

static void emit_port_info(struct collection *c, const struct mad_data *info)
{
    static const char *const keys[] = {"m_key", "p_key", "q_key"};
    uint64_t code = mad_bits(info, NEIGHBOR_MTU_BIT, 4);

    if (code >= 1 && code <= LARGEST_MTU_CODE)
        emit(c, &families[MTU], COUNT(UINT64_C(128) << code), NULL);
    for (unsigned i = 0; i < LENGTH(keys); i++) {
        uint64_t count = mad_field(info, VIOLATIONS_BYTE + 2 * i, 16);

        if (count < UINT16_MAX)
            emit_total(c, &families[VIOLATIONS], count, NEVER_WRAPS, LABELS(keys[i]));
    }
}

static uint64_t may_ask(UNUSED struct collection *c, struct port *port)
{
    return mad_port_info_is_open(port);
}

static void collect_port_info(struct collection *c, struct port *port)
{
    struct mad_data info;

    if (!mad_port_info_is_open(port) || !is_managed(port))
        return;

    MAD_SESSION(session, port);
    int r = mad_get(&session, LOCAL_PORT_INFO, 0, &info);
    if (r < 0) {
        retry(c, RETRY_BACKING_OFF);
        return;
    }
    got(c, r, "PortInfo");
    emit_port_info(c, &info);
}

static const struct collector_part parts[] = {
    /* From the kernel's memory. An address comes back some seconds after its link. */
    {ROWS(GID_INDEX, MTU), .every = {15 * SECOND, 3}, .when = ON_LINK_CHANGE, .collect_port = collect_gid},
    {ROWS(PARTITION, PARTITION), .every = {5 * MINUTE, 60}, .when = WHILE_LINK_UP | IN_SPARE_POLL,
     .longest_backoff = 64, .collect_port = collect_partitions},
    {ROWS(MTU, VIOLATIONS), .every = {2 * MINUTE, 24}, .when = WHILE_LINK_UP | IN_SPARE_POLL, .longest_backoff = 64,
     .sign = may_ask, .collect_port = collect_port_info},
};

const struct collector addresses_collector = {
    .name = "addresses",
    .help = "The routable GID, active MTU, partitions and key violations of each port",
    .scope = SCOPE_DEVICE,
    FAMILIES(families),
    PARTS(parts),
};
