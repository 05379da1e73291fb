#include "lib/rdma/port_interfaces.h"

#include <errno.h>
#include <net/if_arp.h>

#include "lib/rdma/driver_counters.h"
#include "lib/rdma/switchdev.h"

/* In place of the number of the port that an interface's own PCI function has for it. */
enum { UNCLAIMED = -1, ANOTHER_DEVICES = -2 };

/* An interface of the device's parent. */
struct own_interface {
    char name[IF_NAMESIZE];
    uint64_t type;
    int64_t port;
};

static bool is_listed(const struct interfaces *interfaces, const char *name)
{
    FOREACH_N (interface, interfaces->items, interfaces->count)
        if (equal(interface->name, name))
            return true;
    return false;
}

static int add(const struct tree *sys, struct interfaces *interfaces, const char *name, enum interface_kind kind)
{
    char master[PATH_MAX];
    uint64_t index = 0;

    if (strlen(name) >= IF_NAMESIZE || is_listed(interfaces, name))
        return 0;
    if (interfaces->count == MAX_INTERFACES)
        return -E2BIG;

    struct interface *interface = &interfaces->items[interfaces->count++];
    (void)tree_read_u64(sys, &index, NET_CLASS "/%s/ifindex", name);
    *interface = (struct interface){.kind = kind, .index = (uint32_t)index};
    text_copy(interface->name, sizeof(interface->name), name);
    if (tree_has(sys, NET_CLASS "/%s/bonding_slave", name) &&
        tree_read_link(sys, master, NET_CLASS "/%s/master", name) == 0)
        text_copy(interface->bond, sizeof(interface->bond), basename(master));
    return 0;
}

/* The interfaces that the links lower_NAME or upper_NAME lead to. */
static int list_neighbours(const struct tree *sys, const char *name, const char *prefix, struct names *ret)
{
    CLEANUP(names_done) struct names entries = {0};
    int r = tree_list(sys, &entries, NET_CLASS "/%s", name);

    FOREACH_N (entry, entries.items, entries.count)
        if (r == 0 && starts_with(*entry, prefix) && tree_has(sys, NET_CLASS "/%s/%s", name, *entry))
            r = names_add(ret, *entry + strlen(prefix));
    return r;
}

static int64_t read_port_offset(const struct tree *sys, const char *name, const char *file)
{
    uint64_t offset = 0;

    (void)tree_read_u64(sys, &offset, NET_CLASS "/%s/%s", name, file);
    return (int64_t)MIN(offset, INT_MAX);
}

static int64_t find_claim(const struct device *device, const char *name)
{
    const struct tree *sys = device->home.tree;
    CLEANUP(names_done) struct names devices = {0};

    /* The other interfaces of a switch stand for virtual functions. */
    if (device->cables.count > 0) {
        int port = device_port_of_uplink(device, name);

        return port > 0 ? port : ANOTHER_DEVICES;
    }
    (void)tree_list(sys, &devices, NET_CLASS "/%s/device/infiniband", name);
    if (!names_contain(&devices, device->name))
        return devices.count > 0 ? ANOTHER_DEVICES : UNCLAIMED;

    /* A bonded mlx4 has lost its second port, and bnxt_en has numbered interfaces across functions. */
    int64_t number = read_port_offset(sys, name, "dev_port") + 1;
    return tree_has(sys, "%s/%jd", device->port_list.path, (intmax_t)number) ? number : 1;
}

static int64_t ipoib_port_number(const struct tree *sys, const char *name)
{
    int64_t offset = read_port_offset(sys, name, "dev_port");

    /* Old kernels tell it only in dev_id. New ones log a read of that file, unless dev_port is 0. */
    return (offset != 0 ? offset : read_port_offset(sys, name, "dev_id")) + 1;
}

#define EACH_OWN_INTERFACE(interface, device)                                                                          \
    FOREACH_N (interface, BUFFER_ITEMS(&(device)->interfaces, struct own_interface),                                   \
               BUFFER_COUNT(&(device)->interfaces, struct own_interface))

static int list_own_interfaces(struct device *device)
{
    const struct tree *sys = device->home.tree;
    CLEANUP(names_done) struct names names = {0};

    if (device->interfaces_round == device->rounds.current)
        return device->interfaces_error;
    device->interfaces_round = device->rounds.current;
    device->interfaces_error = tree_list(sys, &names, "%s/device/net", device->home.path);
    device->interface_names = names.count;
    buffer_done(&device->interfaces);
    FOREACH_N (name, names.items, names.count) {
        struct own_interface own = {0};

        if (strlen(*name) >= IF_NAMESIZE || tree_read_u64(sys, &own.type, NET_CLASS "/%s/type", *name) < 0)
            continue;
        text_copy(own.name, sizeof(own.name), *name);
        own.port = own.type == ARPHRD_INFINIBAND ? ipoib_port_number(sys, *name) : find_claim(device, *name);
        buffer_add(&device->interfaces, &own, sizeof(own));
    }
    return device->interfaces_error;
}

/* Hardware that bonds functions leaves one RDMA device for all of them. A bond in software leaves each its own. */
static bool adapter_drives(const struct port *port, const char *name)
{
    int64_t claim = find_claim(port->device, name);
    char driver[PATH_MAX];

    if (claim != UNCLAIMED)
        return claim == port->number;
    return tree_read_link(port->home.tree, driver, NET_CLASS "/%s/device/driver", name) == 0 &&
           equal(basename(driver), port->device->driver);
}

static int add_own_interface(struct port *port, struct interfaces *interfaces)
{
    (void)list_own_interfaces(port->device);
    EACH_OWN_INTERFACE (own, port->device)
        if (own->type == ARPHRD_ETHER && own->port == port->number)
            return add(port->home.tree, interfaces, own->name, INTERFACE_OTHER);
    return -ENOENT;
}

/* Appends all that lies below, and marks as physical what has nothing below it. */
static int descend(const struct tree *sys, struct interfaces *stack)
{
    int r = 0;

    for (size_t i = 0; r == 0 && i < stack->count; i++) {
        CLEANUP(names_done) struct names lower = {0};

        r = list_neighbours(sys, stack->items[i].name, "lower_", &lower);
        if (lower.count == 0)
            stack->items[i].kind = INTERFACE_PHYSICAL;
        FOREACH_N (name, lower.items, lower.count)
            if (r == 0)
                r = add(sys, stack, *name, INTERFACE_OTHER);
    }
    return r;
}

int port_find_physical_interfaces(struct port *port, const char *netdev, struct interfaces *ret)
{
    const struct tree *sys = port->home.tree;
    bool is_hardware = !port->device->is_software;
    struct interfaces stack = {0};
    const struct interface *first = &stack.items[0];
    size_t count = 0;

    ret->count = 0;
    int r = *netdev ? add(sys, &stack, netdev, INTERFACE_OTHER) : add_own_interface(port, &stack);
    /* For a bond in hardware, netlink names one member. */
    if (r == 0 && is_hardware && *first->bond)
        r = add(sys, &stack, first->bond, INTERFACE_OTHER);
    if (r == 0)
        r = descend(sys, &stack);
    if (r < 0)
        return r;

    FOREACH_N (interface, stack.items, stack.count)
        if (interface->kind == INTERFACE_PHYSICAL &&
            (!is_hardware || interface == first || adapter_drives(port, interface->name)))
            ret->items[count++] = *interface;
    if (count > MAX_PHYSICAL_INTERFACES)
        return -E2BIG;
    ret->count = count;
    return 0;
}

int port_find_ipoib_interfaces(struct port *port, struct interfaces *ret)
{
    int r = list_own_interfaces(port->device);

    ret->count = 0;
    EACH_OWN_INTERFACE (own, port->device)
        if (own->type == ARPHRD_INFINIBAND && own->port == port->number &&
            add(port->home.tree, ret, own->name, INTERFACE_IPOIB) < 0)
            break;
    return r;
}

static enum interface_kind stacked_kind(const struct tree *sys, const char *name)
{
    char uevent[VALUE_SIZE];

    (void)tree_read(sys, uevent, NET_CLASS "/%s/uevent", name);
    for (char *rest = uevent, *line; (line = strsep(&rest, "\n"));) {
        if (equal(line, "DEVTYPE=bond"))
            return INTERFACE_BOND;
        if (equal(line, "DEVTYPE=vlan"))
            return INTERFACE_VLAN;
    }
    return INTERFACE_OTHER;
}

void interfaces_add_stacked(const struct tree *sys, const char *netdev, struct interfaces *interfaces)
{
    if (*netdev && !is_listed(interfaces, netdev))
        (void)add(sys, interfaces, netdev, stacked_kind(sys, netdev));
    for (size_t i = 0; i < interfaces->count; i++) {
        CLEANUP(names_done) struct names upper = {0};

        (void)list_neighbours(sys, interfaces->items[i].name, "upper_", &upper);
        FOREACH_N (name, upper.items, upper.count) {
            enum interface_kind kind = stacked_kind(sys, *name);

            /* The other kinds come and go with containers. */
            if (kind != INTERFACE_OTHER && add(sys, interfaces, *name, kind) < 0)
                return;
        }
    }
}

bool port_reports_hardware_of(struct port *port, const struct interface *interface)
{
    const struct tree *sys = port->home.tree;

    if (!tree_has(sys, NET_CLASS "/%s/device", interface->name) ||
        tree_has(sys, NET_CLASS "/%s/device/physfn", interface->name))
        return false;

    int64_t claim = find_claim(port->device, interface->name);
    return claim == UNCLAIMED || claim == port->number;
}

/* The kernel keeps the folder for as long as the function has an interface, and shows only this namespace's. */
bool device_interface_is_elsewhere(struct device *device)
{
    /* It is we who are elsewhere. */
    if (device->host->mounted && !device_is_surely_no_copy(device))
        return false;
    return !device->is_software && list_own_interfaces(device) == 0 && device->interface_names == 0;
}

enum interface_place port_find_interface_place(struct port *port, const char *netdev)
{
    struct interfaces physical;
    uint64_t flags;

    if (device_interface_is_elsewhere(port->device))
        return INTERFACE_ELSEWHERE;
    (void)port_find_physical_interfaces(port, netdev, &physical);
    FOREACH_N (interface, physical.items, physical.count)
        if (tree_read_u64(port->home.tree, &flags, NET_CLASS "/%s/flags", interface->name) < 0 || flags & IFF_UP)
            return INTERFACE_HERE;
    return physical.count > 0 ? INTERFACE_SWITCHED_OFF : INTERFACE_HERE;
}
