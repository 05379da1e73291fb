/* What the module in each Ethernet port measures, and the limits that its maker set. */
#include "collectors/module.h"
#include "lib/net/ethtool.h"
#include "lib/net/ethtool_netlink.h"
#include "lib/util/log.h"

/* An empty cage fails every read, and some drivers log each. A link that comes up ends the wait. */
#define LONGEST_WAIT 16

struct port_state {
    struct backoff reads[MAX_PHYSICAL_INTERFACES];
};

static int read_module(struct collection *c, struct interface *interface)
{
    const struct ethernet_driver *driver;
    struct transceiver module = {0};
    int r = ethtool_identify(&c->host->sys, interface->name, &driver);

    if (r == 0)
        r = transceiver_read(ethtool_read_eeprom, &interface->index, &module);
    if (module.type)
        emit_module(c, interface->name, &module);
    return r;
}

static void collect_interface(struct collection *c, struct interface *interface, struct backoff *backoff)
{
    struct interface_signs signs;
    bool has_link = interface_read_signs(&c->host->sys, interface->name, &signs) == 0 && signs.is_up;

    if (has_link && backoff->error == -ENOMEDIUM)
        *backoff = (struct backoff){0};

    int r = backoff_check(backoff, &c->device->rounds);
    if (r == 0) {
        r = read_module(c, interface);
        /* Drivers have no common error for an empty cage. */
        if (r < 0 && r != -EPERM && r != -EOPNOTSUPP && !has_link)
            r = -ENOMEDIUM;
        backoff_record(backoff, &c->device->rounds, r, LONGEST_WAIT);
    }

    if (r == -EPERM)
        log_once(LOG_WARNING, "the optics collector needs CAP_NET_ADMIN");
    else if (r == -EOPNOTSUPP)
        log_once(LOG_INFO, "%s: the kernel or the driver gives no access to the module", interface->name);
    else if (r == -EMEDIUMTYPE)
        log_once(LOG_INFO, "%s: the module is of an unknown kind", interface->name);
    else if (r != -ENOMEDIUM && r != -ENODEV)
        got(c, r, "the module");
}

static void collect_port(struct collection *c, struct port *port)
{
    struct port_state *state = c->port_state;
    struct interfaces interfaces;
    int r = port_find_ethtool_interfaces(port, &interfaces);

    if (r < 0)
        got(c, r, "the interfaces");
    for (size_t i = 0; i < interfaces.count; i++)
        collect_interface(c, &interfaces.items[i], &state->reads[i]);
}

const struct collector optics_collector = {
    .name = "optics",
    .help = "Temperature, voltage and light levels of Ethernet ports' modules; needs CAP_NET_ADMIN",
    .scope = SCOPE_DEVICE_BACKGROUND,
    .off_by_default = true,
    .interval = MINUTE,
    .patience = 15 * SECOND, /* modules answer slowly, and one at a time for the whole node */
    FAMILIES(module_families),
    .port_state_size = sizeof(struct port_state),
    .collect_port = collect_port,
};
