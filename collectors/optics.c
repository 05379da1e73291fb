/* What the module in each Ethernet port measures, and the limits that its maker set. */
#include "collectors/module.h"
#include "lib/net/ethtool.h"
#include "lib/privileged/client.h"
#include "lib/util/log.h"

/* The module in one interface. It cannot be changed without the link going down. */
struct cage {
    uint32_t interface;
    uint64_t carrier_changes; /* when its constants were read */
    struct module_constants constants;
};

static size_t count_interfaces(UNUSED struct collection *c, struct port *port)
{
    struct interfaces interfaces;

    /* A failure is reported as the first interface's. */
    return port_find_ethtool_interfaces(port, &interfaces) < 0 ? 1 : interfaces.count;
}

static int find_interface(struct collection *c, struct port *port, struct interface *ret,
                          struct interface_signs *ret_signs)
{
    struct interfaces interfaces;
    int r = port_find_ethtool_interfaces(port, &interfaces);

    if (r < 0 || c->item >= interfaces.count)
        return r < 0 ? r : -ENODEV;
    *ret = interfaces.items[c->item];
    if (interface_read_signs(&c->host->sys, ret->name, ret_signs) < 0)
        *ret_signs = (struct interface_signs){0};
    /* When a module is pulled, the interface's state lags the port's by up to a second. */
    if (c->polled && c->polled->status_round != 0 && c->polled->status.state == PORT_DOWN)
        ret_signs->is_up = false;
    return 0;
}

/* A member of a bond can come and go without its port's link changing. */
static uint64_t link_sign(struct collection *c, struct port *port)
{
    struct interface interface;
    struct interface_signs signs;

    if (find_interface(c, port, &interface, &signs) < 0)
        return 0;
    return (uint64_t)interface.index << 32 ^ signs.carrier_changes << 1 ^ signs.is_up;
}

/* NULL without memory. */
static struct cage *find_cage(struct buffer *cages, uint32_t interface)
{
    FOREACH_N (cage, BUFFER_ITEMS(cages, struct cage), BUFFER_COUNT(cages, struct cage))
        if (cage->interface == interface)
            return cage;
    if (!buffer_add(cages, &(struct cage){interface}, sizeof(struct cage)))
        return NULL;
    return &BUFFER_ITEMS(cages, struct cage)[BUFFER_COUNT(cages, struct cage) - 1];
}

static int read_module(struct collection *c, struct interface *interface, const struct interface_signs *signs)
{
    const struct ethernet_driver *driver;
    struct cage *cage = find_cage(c->state, interface->index);
    struct transceiver module;
    int r = cage ? ethtool_identify(&c->host->sys, interface->name, &driver) : -ENOMEM;

    if (r < 0)
        return r;
    if (!signs->is_up || signs->carrier_changes != cage->carrier_changes)
        cage->constants.known = false;
    cage->carrier_changes = signs->carrier_changes;
    r = transceiver_read(privileged_read_module, interface, &cage->constants, &module);
    if (module.type)
        emit_module(c, interface->name, &module);
    return r;
}

/* A cable can be pulled after the signs were read, and the interface learns of that later than firmware. */
static bool lacks_link(struct collection *c, struct port *port, const char *interface,
                       const struct interface_signs *before)
{
    struct interface_signs now;

    return !before->is_up || port_status_afresh(port)->state == PORT_DOWN ||
           (interface_read_signs(&c->host->sys, interface, &now) == 0 &&
            (!now.is_up || now.carrier_changes != before->carrier_changes));
}

static void collect_port(struct collection *c, struct port *port)
{
    struct interface interface;
    struct interface_signs signs;
    int r = find_interface(c, port, &interface, &signs);

    if (r < 0) {
        got(c, r == -ENODEV ? 0 : r, "the interfaces");
        return;
    }
    r = read_module(c, &interface, &signs);
    if (r == -EOPNOTSUPP)
        log_once(LOG_INFO, "%s: the kernel or the driver gives no access to the module", interface.name);
    else if (r == -EMEDIUMTYPE)
        log_once(LOG_INFO, "%s: the module is of an unknown kind", interface.name);

    /* Drivers have no common error for an empty cage. It fails every read, and some log each. */
    if (r == -EACCES || r == -EBUSY)
        retry(c, RETRY_NEXT_POLL);
    else if (r == -EOPNOTSUPP || r == -EMEDIUMTYPE || r == -ENODEV ||
             (r < 0 && !is_shortage(r) && lacks_link(c, port, interface.name, &signs)))
        retry(c, RETRY_BACKING_OFF);
    else
        got(c, r, "the module");
}

static void release(void *cages)
{
    buffer_done(cages);
}

static const struct collector_part parts[] = {
    {FAMILIES(module_families), .every = EVERY_POLL, .when = ON_LINK_CHANGE, .sign = link_sign, .longest_backoff = 16,
     .count_items = count_interfaces, .collect_port = collect_port},
};

const struct collector optics_collector = {
    .name = "optics",
    .help = "Temperature, voltage and light levels of Ethernet ports' modules",
    .scope = SCOPE_DEVICE_BACKGROUND,
    .interval = MINUTE,
    .patience = 15 * SECOND, /* modules answer slowly, and one at a time for the whole node */
    FAMILIES(module_families),
    .state_size = sizeof(struct buffer),
    PARTS(parts),
    .release = release,
};
