#include "lib/rdma/gid.h"

#include <arpa/inet.h>
#include <errno.h>

#include "lib/rdma/device.h"

/* The kernel fills the lowest free entry, so a better GID than a routable one does not lie far behind it. */
#define LONGEST_GID_GAP 16
#define ROCE_HEADERS 96
#define SMALLEST_MTU 256
#define LARGEST_MTU 4096

static enum gid_rank rank_gid(const struct folder *home, const struct gid *gid)
{
    static const uint8_t no_interface[8];
    const struct in6_addr *address = &gid->address;
    char type[VALUE_SIZE];

    /* Old kernels show an unused entry as the bare link-local prefix. */
    if (IN6_IS_ADDR_UNSPECIFIED(address) ||
        (IN6_IS_ADDR_LINKLOCAL(address) && memcmp(address->s6_addr + 8, no_interface, sizeof(no_interface)) == 0))
        return GID_UNUSED;
    if (tree_read(home->tree, type, "%s/gid_attrs/types/%d", home->path, gid->index) < 0 || !equal(type, "RoCE v2"))
        return GID_VERSION_1;
    if (IN6_IS_ADDR_V4MAPPED(address))
        return address->s6_addr[12] == 169 && address->s6_addr[13] == 254 ? GID_LINK_LOCAL : GID_IPV4;
    return IN6_IS_ADDR_LINKLOCAL(address) ? GID_LINK_LOCAL : GID_IPV6;
}

int port_find_best_gid(const struct port *port, int count, struct gid *ret)
{
    const struct folder *home = &port->home;
    struct gid best = {GID_UNUSED};

    for (int index = 0, gap = 0; index < MIN(count, MOST_GIDS); index++) {
        struct gid gid = {GID_UNUSED, index};
        char text[VALUE_SIZE];
        int r = tree_read(home->tree, text, "%s/gids/%d", home->path, index);

        if (r < 0 && index == 0)
            return r;
        if (r == 0 && inet_pton(AF_INET6, text, &gid.address) == 1)
            gid.rank = rank_gid(home, &gid);
        if (gid.rank > best.rank)
            best = gid;
        gap = gid.rank == GID_UNUSED ? gap + 1 : 0;
        bool seems_done = r == -ENOENT || (best.rank == GID_IPV6 && gap == LONGEST_GID_GAP);
        if (best.rank == GID_IPV4 || (count == UNKNOWN_GID_COUNT && seems_done))
            break;
    }
    *ret = best;
    return 0;
}

void gid_format(const struct gid *gid, char text[static INET6_ADDRSTRLEN])
{
    if (IN6_IS_ADDR_V4MAPPED(&gid->address))
        inet_ntop(AF_INET, gid->address.s6_addr + 12, text, INET6_ADDRSTRLEN);
    else
        inet_ntop(AF_INET6, &gid->address, text, INET6_ADDRSTRLEN);
}

unsigned roce_mtu(uint64_t interface_mtu)
{
    for (unsigned mtu = LARGEST_MTU; mtu >= SMALLEST_MTU; mtu /= 2)
        if (interface_mtu >= mtu + ROCE_HEADERS)
            return mtu;
    return 0;
}
