/* Whether RoCE is set up to be lossless: the priorities that have flow control, and how packets get theirs. */
#include "collectors/collector.h"
#include "lib/net/dcb.h"
#include "lib/net/ethtool.h"

enum { INFO, TRUSTS_DSCP };

static const struct family families[] = {
    [INFO] = {PER_PORT,
              GAUGE,
              "hca_port_qos_info",
              "The priorities that have PFC, such as 3,4 or none, and the field that sets a priority: dscp or pcp.",
              {"interface", "pfc", "trust"}},
    [TRUSTS_DSCP] = {PER_PORT, FACT, "port_trusts_dscp", NULL, {"interface"}},
};

/* Its key is the PFC mask. */
SHARE_FAMILY(hca_port_qos_info, INFO);
SHARE_FAMILY(fact_port_trusts_dscp, TRUSTS_DSCP);

static void collect_interface(struct collection *c, const char *interface)
{
    const struct ethernet_driver *driver;
    char priorities[PRIORITY_LIST_SIZE];
    struct dcb dcb = {0};
    /* It makes sure that the name means the same interface in our network namespace. */
    int r = ethtool_identify(&c->host->sys, interface, &driver);

    if (r == 0)
        r = dcb_read(interface, &dcb);
    if (r == -ENODEV || !got_optional(c, r, "the DCB settings") || !dcb.has_pfc)
        return;

    /* Other drivers may trust DSCP by a setting that DCB does not show. */
    const char *trust = dcb.maps_dscp ? "dscp" : c->device->traits->dcb_shows_trust ? "pcp" : NULL;
    priorities_format(dcb.pfc_mask, priorities);
    emit_keyed(c, &families[INFO], dcb.pfc_mask, COUNT(1), LABELS(interface, priorities, trust));
    if (trust)
        emit(c, &families[TRUSTS_DSCP], COUNT(dcb.maps_dscp), LABELS(interface));
}

static void collect_port(struct collection *c, struct port *port)
{
    struct interfaces interfaces;
    int r = port_find_ethtool_interfaces(port, &interfaces);

    if (r < 0)
        got(c, r, "the interfaces");
    FOREACH_N (interface, interfaces.items, interfaces.count)
        collect_interface(c, interface->name);
}

static const struct collector_part parts[] = {
    /* A reading costs some 30 firmware commands. mlx5 restarts the link to change PFC, so that is seen at once. */
    {ROWS(INFO, TRUSTS_DSCP), .every = {15 * MINUTE, 180}, .when = WHILE_LINK_UP, .longest_backoff = 64,
     .collect_port = collect_port},
};

const struct collector qos_collector = {
    .name = "qos",
    .help = "Priority flow control and DSCP trust of Ethernet ports",
    .scope = SCOPE_DEVICE_BACKGROUND,
    FAMILIES(families),
    PARTS(parts),
};
