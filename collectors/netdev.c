/* The network interfaces of each port: RoCE's bonds and VLANs, and IPoIB. All of it comes from the kernel's memory. */
#include <stdio.h>

#include "collectors/totals.h"
#include "lib/net/combined.h"

enum { INFO, MTU, PLACE, UP, CARRIER_LOSSES, MEMBER_UP, MEMBER_ACTIVE, MEMBER_CARRIER_LOSSES };

static const struct family families[] = {
    [INFO] = {PER_PORT,
              GAUGE,
              "hca_port_interface_info",
              "A network interface of the port: physical, bond, vlan, ipoib or other.",
              {"interface", "kind", "mode", "pkey"}},
    [UP] = {PER_PORT, GAUGE, "hca_port_interface_up", "1 while the interface is up and has carrier.", {"interface"}},
    [MTU] = {PER_PORT, GAUGE, "hca_port_interface_mtu_bytes", "The interface's MTU.", {"interface"}},
    /* An Ethernet port's enum interface_place. */
    [PLACE] = {PER_PORT, FACT, "port_interface_place"},
    [CARRIER_LOSSES] = {PER_PORT, COUNTER, "hca_port_carrier_losses_total",
                        "Times that a physical interface under the Ethernet port lost carrier."},
    [MEMBER_UP] = {PER_PORT,
                   GAUGE,
                   "hca_port_bond_member_up",
                   "1 while this member of the port's bond has a link.",
                   {"bond", "member"}},
    [MEMBER_ACTIVE] = {PER_PORT,
                       GAUGE,
                       "hca_port_bond_member_active",
                       "1 while the bond uses this member; 0 if it is down, on standby or left out by LACP.",
                       {"bond", "member"}},
    [MEMBER_CARRIER_LOSSES] = {PER_PORT,
                               COUNTER,
                               "hca_port_bond_member_carrier_losses_total",
                               "Times that this member of the port's bond lost carrier.",
                               {"bond", "member"}},
};

SHARE_FAMILY(hca_port_carrier_losses_total, CARRIER_LOSSES);
SHARE_FAMILY(hca_port_bond_member_up, MEMBER_UP);
SHARE_FAMILY(hca_port_bond_member_active, MEMBER_ACTIVE);
SHARE_FAMILY(fact_port_interface_place, PLACE);
SHARE_FAMILY(hca_port_interface_info, INFO);

static const char *const kind_names[] = {
    [INTERFACE_PHYSICAL] = "physical", [INTERFACE_IPOIB] = "ipoib", [INTERFACE_BOND] = "bond",
    [INTERFACE_VLAN] = "vlan",         [INTERFACE_OTHER] = "other",
};

struct watched {
    struct interface interface;
    struct folder home, membership;
    bool was_active;
};

struct watch {
    struct watch *next;
    struct watched *items[MAX_INTERFACES];
    size_t count;

    int error;                /* of the last survey */
    char netdev[IF_NAMESIZE]; /* as the port last named it */
    uint64_t surprises;       /* times that that changed, or an interface was found gone */

    uint64_t bond_changes;
};

static void watched_free(struct watched *watched)
{
    if (!watched)
        return;
    folder_done(&watched->membership);
    folder_done(&watched->home);
    free(watched);
}

/* Moves an unchanged interface out of the watch, with its open files, or makes a new one. */
static struct watched *take_or_make(struct watch *watch, struct port *port, const struct interface *interface)
{
    char path[PATH_MAX];

    FOREACH_N (known, watch->items, watch->count)
        if (*known && (*known)->interface.index == interface->index &&
            equal((*known)->interface.name, interface->name) && equal((*known)->interface.bond, interface->bond))
            return TAKE(*known);

    struct watched *watched = calloc(1, sizeof(*watched));
    snprintf(path, sizeof(path), NET_CLASS "/%s", interface->name);
    if (watched && folder_init(&watched->home, port->home.tree, &port->device->rounds, path) == 0 &&
        folder_init_child(&watched->membership, &watched->home, "bonding_slave") == 0)
        return watched;
    watched_free(watched);
    return NULL;
}

/* NULL if it has none. */
static const char *read_first_word(struct collection *c, const struct folder *home, const char *file,
                                   char text[static VALUE_SIZE])
{
    int r = tree_read(home->tree, text, "%s/%s", home->path, file);

    if (is_shortage(r))
        got(c, r, file);
    text[strcspn(text, " ")] = '\0';
    return if_known(text);
}

static void collect_settings(struct collection *c, const struct watched *watched)
{
    const struct interface *interface = &watched->interface;
    const struct folder *home = &watched->home;
    const char *mode = NULL, *pkey = NULL;
    char texts[2][VALUE_SIZE];
    uint64_t mtu = 0;

    if (interface->kind == INTERFACE_BOND)
        mode = read_first_word(c, home, "bonding/mode", texts[0]);
    if (interface->kind == INTERFACE_IPOIB) {
        mode = read_first_word(c, home, "mode", texts[0]);
        pkey = read_first_word(c, home, "pkey", texts[1]);
    }
    emit(c, &families[INFO], COUNT(1), LABELS(interface->name, kind_names[interface->kind], mode, pkey));

    int r = tree_read_u64(home->tree, &mtu, "%s/mtu", home->path);
    if ((is_shortage(r) || (r == 0 && mtu > 0)) && got(c, r, "mtu"))
        emit(c, &families[MTU], COUNT(mtu), LABELS(interface->name));
}

static int find_interfaces(struct port *port, const char *netdev, struct interfaces *ret)
{
    enum link_layer layer = port_link_layer(port);
    int r = -ENOENT;

    if (layer == LAYER_ETHERNET)
        r = port_find_physical_interfaces(port, netdev, ret);
    else if (layer == LAYER_INFINIBAND)
        r = port_find_ipoib_interfaces(port, ret);
    if (r == 0)
        interfaces_add_stacked(port->home.tree, netdev, ret);
    return r;
}

static int survey(struct watch *watch, struct port *port)
{
    struct watched *items[MAX_INTERFACES] = {0};
    struct interfaces found = {0};
    size_t count = 0;
    int r = find_interfaces(port, watch->netdev, &found);

    for (; r == 0 && count < found.count; count++) {
        items[count] = take_or_make(watch, port, &found.items[count]);
        if (!items[count]) {
            r = -ENOMEM;
            break;
        }
        items[count]->interface = found.items[count];
    }
    FOREACH_N (gone, watch->items, watch->count)
        watched_free(*gone);
    memcpy(watch->items, items, sizeof(items));
    watch->count = count;
    return r;
}

static int collect_member(struct collection *c, struct watch *watch, struct watched *member, bool is_up,
                          const struct part *losses)
{
    const char *const *labels = LABELS(member->interface.bond, member->interface.name);
    char link[VALUE_SIZE], role[VALUE_SIZE];
    int r = folder_read(&member->membership, "mii_status", link);

    if (r < 0)
        return r;
    /* A bond without link monitoring calls every member up. */
    is_up = is_up && equal(link, "up");
    emit(c, &families[MEMBER_UP], COUNT(is_up), labels);
    if (losses->known)
        emit(c, &families[MEMBER_CARRIER_LOSSES], COUNT(losses->reading), labels);

    r = folder_read(&member->membership, "state", role);
    if (r < 0)
        return r;
    bool is_active = is_up && equal(role, "active");
    emit(c, &families[MEMBER_ACTIVE], COUNT(is_active), labels);
    watch->bond_changes += is_active != member->was_active;
    member->was_active = is_active;
    return 0;
}

static int collect_interface(struct collection *c, struct watch *watch, struct watched *watched,
                             const struct part *losses)
{
    const struct interface *interface = &watched->interface;
    char operstate[VALUE_SIZE];
    int r = folder_read(&watched->home, "operstate", operstate);

    if (r < 0)
        return r;
    bool is_up = operstate_is_up(operstate);
    emit(c, &families[UP], COUNT(is_up), LABELS(interface->name));
    if (interface->kind == INTERFACE_PHYSICAL && *interface->bond)
        return collect_member(c, watch, watched, is_up, losses);
    return 0;
}

/* An interface that was removed, or left its bond, is a reason to look again and no error. */
static bool is_gone(int result)
{
    return result == -ENOENT || result == -ENODEV;
}

static struct part read_losses(struct collection *c, struct watched *watched)
{
    struct part part = {watched->interface.index};
    int r = folder_read_u64(&watched->home, "carrier_down_count", &part.reading);

    part.known = !is_gone(r) && got_optional(c, r, "carrier_down_count") && part.interface != 0;
    return part;
}

static struct watch *watch_of_port(struct collection *c)
{
    struct watch **all = c->state, **own = c->port_state;

    if (!*own && (*own = calloc(1, sizeof(**own)))) {
        (*own)->next = *all;
        *all = *own;
    }
    return *own;
}

static uint64_t count_surprises(struct collection *c, struct port *port)
{
    struct watch *watch = device_is_subdevice(c->device) ? NULL : watch_of_port(c);

    if (!watch)
        return 0;

    const char *netdev = port_status(port)->netdev;
    watch->surprises += !equal(netdev, watch->netdev);
    text_copy(watch->netdev, sizeof(watch->netdev), netdev);
    return watch->surprises + 1;
}

static void collect_interfaces(struct collection *c, struct port *port)
{
    struct watch *watch = *(struct watch **)c->port_state;

    if (device_is_subdevice(c->device))
        return;
    if (!watch) {
        got(c, -ENOMEM, "the interfaces");
        return;
    }
    watch->error = survey(watch, port);
    if (got_optional(c, watch->error, "the interfaces"))
        FOREACH_N (watched, watch->items, watch->count)
            collect_settings(c, *watched);
    if (port_link_layer(port) == LAYER_ETHERNET)
        emit(c, &families[PLACE], COUNT(port_find_interface_place(port, watch->netdev)), NULL);
}

static void collect_states(struct collection *c, struct port *port)
{
    struct watch *watch = *(struct watch **)c->port_state;
    struct part losses[MAX_PHYSICAL_INTERFACES];
    size_t physical = 0, counted = 0;

    if (device_is_subdevice(c->device))
        return;
    if (!watch || watch->error < 0) {
        got_optional(c, watch ? watch->error : -ENOMEM, "the interfaces");
        return;
    }
    FOREACH_N (watched, watch->items, watch->count) {
        struct part own = {0};

        if ((*watched)->interface.kind == INTERFACE_PHYSICAL)
            losses[physical++] = own = read_losses(c, *watched);
        counted += own.known;

        int r = collect_interface(c, watch, *watched, &own);
        if (is_gone(r))
            watch->surprises++;
        else
            got_optional(c, r, (*watched)->interface.name);
    }

    const total_key key = key_of_series(c, &families[CARRIER_LOSSES], NULL);
    uint64_t total;
    if (physical == 0 || !combined_update_kept(&c->device->totals, key, losses, physical, SUM, NEVER_WRAPS, &total))
        return;
    emit(c, &families[CARRIER_LOSSES], COUNT(total), NULL);
    /* A member that joins or stands down changes the port's rate as a flap may. */
    if (counted == physical)
        port_note_link_downs(port, total + watch->bond_changes);
}

static void release(void *state)
{
    for (struct watch *watch = *(struct watch **)state, *next; watch; watch = next) {
        next = watch->next;
        FOREACH_N (watched, watch->items, watch->count)
            watched_free(*watched);
        free(watch);
    }
}

static const struct collector_part parts[] = {
    {ROWS(INFO, PLACE), .every = {MINUTE, 12}, .when = ON_LINK_CHANGE, .sign = count_surprises, .longest_backoff = 12,
     .collect_port = collect_interfaces},
    {ROWS(UP, MEMBER_CARRIER_LOSSES), .every = EVERY_POLL, .collect_port = collect_states},
};

const struct collector netdev_collector = {
    .name = "netdev",
    .help = "Network interfaces of each port: bonds, VLANs, carrier losses and IPoIB",
    .scope = SCOPE_DEVICE,
    FAMILIES(families),
    .state_size = sizeof(struct watch *),
    .port_state_size = sizeof(struct watch *),
    PARTS(parts),
    .release = release,
};
