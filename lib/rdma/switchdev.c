#include "lib/rdma/switchdev.h"

#include <fnmatch.h>
#include <stdio.h>

/* The ports have no addresses, and so an empty table of them. */
static bool is_in_switchdev_mode(const struct device *device)
{
    const struct tree *sys = device->home.tree;
    char layer[VALUE_SIZE];

    if (!device->traits->has_switchdev || device->port_list.count < 2)
        return false;

    const char *first = device->ports[0]->home.path;
    return tree_read(sys, layer, "%s/link_layer", first) == 0 && equal(layer, "Ethernet") &&
           tree_has(sys, "%s/gids", first) && !tree_has(sys, "%s/gids/0", first);
}

/* Keeps them in the order of their names for the port: p0, p1 and so on. */
static void add_uplink(struct cables *cables, const char *interface, unsigned long plane)
{
    size_t place = cables->count++;

    for (; place > 0 && cables->items[place - 1].plane > plane; place--)
        cables->items[place] = cables->items[place - 1];
    cables->items[place] = (struct cable){.plane = plane};
    text_copy(cables->items[place].uplink, IF_NAMESIZE, interface);
}

static void add_uplinks(const struct tree *sys, const char *function, struct cables *cables)
{
    CLEANUP(names_done) struct names interfaces = {0};
    char port_name[VALUE_SIZE];

    (void)tree_list(sys, &interfaces, "%s/net", function);
    FOREACH_N (name, interfaces.items, interfaces.count)
        if (cables->count < LENGTH(cables->items) && strlen(*name) < IF_NAMESIZE &&
            tree_read(sys, port_name, NET_CLASS "/%s/phys_port_name", *name) == 0 &&
            fnmatch("p[0-9]", port_name, 0) == 0)
            add_uplink(cables, *name, strtoul(port_name + 1, NULL, 10));
}

/* Those of the device's own function, and of the card's other functions that have no device of their own. */
static void find_uplinks(const struct device *device, struct cables *cables)
{
    const struct tree *sys = device->home.tree;
    CLEANUP(names_done) struct names siblings = {0};
    char own[PATH_MAX];

    snprintf(own, sizeof(own), "%s/device", device->home.path);
    add_uplinks(sys, own, cables);
    (void)pci_list_siblings(sys, device->pci_address, &siblings);
    FOREACH_N (sibling, siblings.items, siblings.count)
        if (!tree_has(sys, "%s/infiniband", *sibling))
            add_uplinks(sys, *sibling, cables);
}

/* The switches of one card are of one size. */
static void number_cables(const struct device *device, struct cables *cables)
{
    size_t ports = device->port_list.count, switches = cables->count = MAX(cables->count, 1);
    bool are_bonded = tree_has(device->home.tree, NET_CLASS "/%s/bonding_slave", cables->items[0].uplink);

    for (size_t i = 0; i < switches; i++) {
        /* A bond has one port for all its cables, at the end of the first switch. The other switches lack theirs. */
        if (are_bonded && (ports - 1) % switches == 0)
            cables->items[i].port = (int)((ports - 1) / switches + 1);
        else if (ports % switches == 0)
            cables->items[i].port = (int)(ports / switches * (i + 1));
        else
            cables->items[i].port = (int)ports;
    }
}

static bool has_lost_uplink(const struct device *device)
{
    FOREACH_N (cable, device->cables.items, device->cables.count)
        if (*cable->uplink && !tree_has(device->home.tree, NET_CLASS "/%s", cable->uplink))
            return true;
    return false;
}

void device_follow_cables(struct device *device)
{
    struct cables cables = {.generation = device->port_list.generation};

    /* udev renames interfaces a moment after they appear. */
    if (device->cables.generation == cables.generation && !has_lost_uplink(device))
        return;
    if (device->port_count > 0 && is_in_switchdev_mode(device)) {
        find_uplinks(device, &cables);
        number_cables(device, &cables);
    }
    /* An interface that left for another network namespace took no cable with it. */
    if (device->cables.generation == cables.generation && cables.count < device->cables.count) {
        FOREACH_N (cable, device->cables.items, device->cables.count)
            if (!tree_has(device->home.tree, NET_CLASS "/%s", cable->uplink))
                cable->uplink[0] = '\0';
        return;
    }
    device->cables = cables;
}

static const struct cable *find_cable(const struct port *port)
{
    FOREACH_N (cable, port->device->cables.items, port->device->cables.count)
        if (cable->port == port->number)
            return cable;
    return NULL;
}

bool port_is_representor(const struct port *port)
{
    return port->device->cables.count > 0 && !find_cable(port);
}

bool port_repeats_counters(const struct port *port)
{
    return port->device->cables.count > 0 && port->number != port->device->cables.items[0].port;
}

const char *port_uplink(const struct port *port)
{
    const struct cable *cable = find_cable(port);

    return cable ? cable->uplink : "";
}

int device_port_of_uplink(const struct device *device, const char *interface)
{
    FOREACH_N (cable, device->cables.items, device->cables.count)
        if (equal(cable->uplink, interface))
            return cable->port;
    return 0;
}
