#include "lib/rdma/port_status.h"

#include <errno.h>
#include <strings.h>

#include "lib/rdma/device_query.h"
#include "lib/rdma/switchdev.h"

/* Polls between readings of what changes only with the link: where flaps are counted, and where they are not. */
#define SLOW_REREAD 60
#define BLIND_REREAD 12

/*
 * Polls between queries of the state while something cheaper confirms it: the interface's carrier, which would not show
 * failing firmware, or the port's own agent, which would.
 */
#define QUERY_BESIDE_CARRIER 3
#define QUERY_BESIDE_AGENT 60

/* The state query is how a device's recovery is noticed, so it is never put off for long. */
#define LONGEST_STATUS_BACKOFF 4

int port_read_link_layer(struct port *port, const char **ret)
{
    struct port_memory *memory = &port->memory;

    if (memory->layer_round != port->device->rounds.current) {
        char text[VALUE_SIZE];

        memory->layer_error = folder_read(&port->home, "link_layer", text);
        text_copy(memory->layer, sizeof(memory->layer), text);
        memory->layer_round = port->device->rounds.current;
    }
    *ret = memory->layer;
    return memory->layer_error;
}

enum link_layer link_layer_from_name(const char *name)
{
    if (strcasecmp(name, "InfiniBand") == 0)
        return LAYER_INFINIBAND;
    return strcasecmp(name, "Ethernet") == 0 ? LAYER_ETHERNET : LAYER_UNKNOWN;
}

enum link_layer port_link_layer(struct port *port)
{
    const char *name;

    (void)port_read_link_layer(port, &name);
    return link_layer_from_name(name);
}

bool port_is_up(const struct port_status *status)
{
    return link_is_up(status->state, status->physical_state);
}

bool lid_is_unicast(int lid)
{
    return lid >= 1 && lid <= 0xbfff;
}

int parse_port_state(const char *text)
{
    size_t digits = strspn(text, "0123456789");

    return digits >= 1 && digits <= 3 && text[digits] == ':' ? (int)strtol(text, NULL, 10) : -EBADMSG;
}

static int read_state(struct port *port, const char *file)
{
    char text[VALUE_SIZE];
    int r = folder_read(&port->home, file, text);

    return r < 0 ? r : parse_port_state(text);
}

static int read_lid(struct port *port, const char *file)
{
    uint64_t lid;
    int r = folder_read_u64(&port->home, file, &lid);

    return r < 0 ? r : lid <= INT_MAX ? (int)lid : -ERANGE;
}

/* Only InfiniBand has a LID. */
static bool lacks_lid(const struct port_status *status)
{
    return status->lid == -ENOENT;
}

static bool follows_interface(const struct port *port)
{
    const struct port_status *status = &port->memory.status;

    return port->device->host->mounted && lacks_lid(status) && *status->netdev;
}

static bool query_takes_network_lock(const struct port *port)
{
    return follows_interface(port) && !port->device->traits->knows_ethernet_link;
}

static bool was_queried_within(const struct port *port, unsigned polls)
{
    return port->memory.query_round != 0 && port->device->rounds.current - port->memory.query_round < polls;
}

/* Whether something last read in `round`, at `changes`, is due again. A recording's files cost nothing. */
static bool is_due(const struct port *port, uint64_t round, uint64_t changes)
{
    const struct port_memory *memory = &port->memory;
    uint64_t now = port->device->rounds.current;
    bool flaps_are_counted = memory->link_downs_round != 0 && memory->link_downs_round + 1 >= now;

    if (!port->device->host->mounted || round == 0 || changes != memory->changes)
        return true;
    return !query_takes_network_lock(port) && now - round >= (flaps_are_counted ? SLOW_REREAD : BLIND_REREAD);
}

static void read_netdev_file(struct port *port, struct port_status *status)
{
    char netdev[VALUE_SIZE] = "";

    /* The file would give the name that it has in a pod, which here may be another interface's. */
    if (port_link_layer(port) == LAYER_ETHERNET && !device_interface_is_elsewhere(port->device))
        (void)tree_read(port->home.tree, netdev, "%s/gid_attrs/ndevs/0", port->home.path);
    text_copy(status->netdev, sizeof(status->netdev), *netdev ? netdev : port_uplink(port));
}

static void read_status_files(struct port *port, struct port_status *status)
{
    struct port_memory *memory = &port->memory;
    /* Of the two states, this is the one that any change will move. */
    bool was_up = port_is_up(status);
    int *witness = was_up ? &status->state : &status->physical_state, before = *witness;

    *witness = read_state(port, was_up ? "state" : "phys_state");
    if (*witness >= 0 && *witness == before && !is_due(port, memory->details_round, memory->details_changes))
        return;
    if (was_up)
        status->physical_state = read_state(port, "phys_state");
    else
        status->state = read_state(port, "state");

    enum link_layer layer = port_link_layer(port);
    status->lid = layer == LAYER_INFINIBAND ? read_lid(port, "lid") : -ENOENT;
    status->sm_lid = layer == LAYER_INFINIBAND ? read_lid(port, "sm_lid") : -ENOENT;
    read_netdev_file(port, status);
    memory->details_round = port->device->rounds.current;
}

static int netlink_int(const struct nldev_fields *fields, unsigned type)
{
    uint64_t number;

    return nldev_number(fields, type, &number) && number <= INT_MAX ? (int)number : -ENOENT;
}

static int take_status(const struct nldev_fields *fields, void *data)
{
    struct port_status *status = data;
    const char *netdev = nldev_string(fields, RDMA_NLDEV_ATTR_NDEV_NAME);

    status->state = netlink_int(fields, RDMA_NLDEV_ATTR_PORT_STATE);
    status->physical_state = netlink_int(fields, RDMA_NLDEV_ATTR_PORT_PHYS_STATE);
    status->lid = netlink_int(fields, RDMA_NLDEV_ATTR_LID);
    status->sm_lid = netlink_int(fields, RDMA_NLDEV_ATTR_SM_LID);
    text_copy(status->netdev, sizeof(status->netdev), netdev ? netdev : "");
    return 0;
}

static void query_status(struct port *port, struct port_status *status)
{
    struct port_memory *memory = &port->memory;
    struct rounds *rounds = &port->device->rounds;
    int r = backoff_check(&memory->query, rounds);

    if (r == 0) {
        r = device_query(port->device, RDMA_NLDEV_CMD_PORT_GET, false, (uint32_t)port->number, take_status, status);
        memory->netlink_worked |= r == 0;
        /* Netlink names no interface outside our own network namespace. */
        if (r == 0 && !*status->netdev && lacks_lid(status))
            read_netdev_file(port, status);
        /* Where netlink has worked, it is the driver that fails, and it would fail sysfs as well. */
        if (r == -ENOSYS || !memory->netlink_worked) {
            read_status_files(port, status);
            r = status->state < 0 && status->physical_state < 0 ? status->state : 0;
        }
        if (r == 0 && memory->query.error < 0)
            rounds->forgiven = rounds->current;
        backoff_record(&memory->query, rounds, r, port->device->host->mounted ? LONGEST_STATUS_BACKOFF : 1);
    }
    if (r < 0)
        status->state = status->physical_state = status->lid = status->sm_lid = r;
}

/* Whether the last answer stands, going by the interface whose state an Ethernet port mirrors. */
static bool interface_vouches_for_status(struct port *port)
{
    struct port_memory *memory = &port->memory;
    struct interface_signs before = memory->signs, *now = &memory->signs;

    if (!follows_interface(port) || interface_read_signs(port->home.tree, memory->status.netdev, now) < 0)
        return false;
    /* The kernel moves `is_up` up to a second after the carrier, so what was read in between is read again. */
    if (before.known &&
        (now->flags != before.flags || now->carrier_changes != before.carrier_changes || now->is_up != before.is_up))
        memory->changes++;
    return memory->signs_changes == memory->changes && memory->status.state == (now->is_up ? PORT_ACTIVE : PORT_DOWN) &&
           (query_takes_network_lock(port) || was_queried_within(port, QUERY_BESIDE_CARRIER));
}

bool port_status_can_be_confirmed(const struct port *port)
{
    const struct port_memory *memory = &port->memory;

    return memory->status_round != port->device->rounds.current && memory->status.state == PORT_ACTIVE &&
           was_queried_within(port, QUERY_BESIDE_AGENT);
}

void port_confirm_status(struct port *port, const struct port_status *seen)
{
    const struct port_status *last = &port->memory.status;

    if (seen->state == last->state && seen->physical_state == last->physical_state && seen->lid == last->lid &&
        seen->sm_lid == last->sm_lid)
        port->memory.status_round = port->device->rounds.current;
}

const struct port_status *port_status(struct port *port)
{
    struct port_memory *memory = &port->memory;
    struct port_status *status = &memory->status;
    uint64_t now = port->device->rounds.current;

    if (memory->status_round == now)
        return status;
    memory->status_round = now;
    if (interface_vouches_for_status(port))
        return status;

    struct port_status before = *status;
    query_status(port, status);
    memory->query_round = now;
    if (status->state != before.state || status->physical_state != before.physical_state || status->lid != before.lid)
        memory->changes++;
    if (status->state != PORT_ACTIVE)
        memory->pkey = (struct pkey_choice){0};
    if (memory->details_round == now)
        memory->details_changes = memory->changes;
    memory->signs_changes = memory->changes;
    return status;
}

const struct port_status *port_status_from_firmware(struct port *port)
{
    return port->memory.query_round == port->device->rounds.current ? port_status(port) : port_status_afresh(port);
}

const struct port_status *port_status_afresh(struct port *port)
{
    port->memory.status_round = port->memory.query_round = 0;
    return port_status(port);
}

void port_note_link_downs(struct port *port, uint64_t count)
{
    struct port_memory *memory = &port->memory;

    if (memory->link_downs_round != 0 && count != memory->link_downs)
        memory->changes++;
    memory->link_downs = count;
    memory->link_downs_round = port->device->rounds.current;
}

/* `nominal` if the interface cannot tell. */
static double interface_rate(const struct port *port, const struct interface *interface, double nominal)
{
    uint64_t megabits;

    /* The file takes the network lock. Mellanox's own figure needs none, and is not rounded. */
    if (port->device->host->mounted && port->device->traits->knows_ethernet_link)
        return nominal;
    if (tree_read_u64(port->home.tree, &megabits, NET_CLASS "/%s/speed", interface->name) < 0 || megabits == 0 ||
        megabits >= UINT32_MAX)
        return nominal;
    return (double)megabits * BYTES_PER_MEGABIT;
}

/* Ethernet ports borrow InfiniBand's names, to which the kernel rounds the speed of a single link. */
static void correct_for_ethernet(struct port *port, const struct nominal_rate *nominal, struct port_rate *rate)
{
    bool stands_for_unknown = nominal->speed == SPEED_SDR && nominal->lanes == 1;
    double one_link = stands_for_unknown ? 0 : nominal->bytes_per_second, sum = 0;
    struct interfaces physical;
    unsigned links = 0;

    (void)port_find_physical_interfaces(port, port->memory.status.netdev, &physical);
    FOREACH_N (interface, physical.items, physical.count)
        if (physical.count == 1 || interface_carries_traffic(port->home.tree, interface)) {
            sum += interface_rate(port, interface, one_link);
            links++;
        }
    rate->bytes_per_second = links > 0 ? sum : one_link;
    rate->links = MAX(links, 1);
    if (!port->device->traits->knows_ethernet_link || stands_for_unknown)
        rate->lanes = 0;
}

static int read_rate(struct port *port, struct port_rate *rate)
{
    struct nominal_rate nominal = {0};
    char text[VALUE_SIZE];
    int r = folder_read(&port->home, "rate", text);

    if (r == 0)
        r = link_parse_rate(text, &nominal);
    if (r < 0)
        return r;

    enum link_layer layer = port_link_layer(port);
    *rate = (struct port_rate){nominal.bytes_per_second, nominal.lanes, SPEED_UNKNOWN, 1};
    if (layer == LAYER_ETHERNET) {
        correct_for_ethernet(port, &nominal, rate);
    } else if (layer == LAYER_INFINIBAND && nominal.speed != SPEED_UNKNOWN) {
        rate->speed = nominal.speed;
        rate->bytes_per_second = link_data_rate(nominal.speed, nominal.lanes);
    } else if (layer == LAYER_UNKNOWN && port->memory.layer_error == 0) {
        rate->lanes = 0; /* EFA makes up a width. */
    }
    return 0;
}

int port_rate(struct port *port, struct port_rate *ret)
{
    struct port_memory *memory = &port->memory;

    if (!port_is_up(port_status(port)))
        return -ENOLINK;
    if (memory->rate_round != port->device->rounds.current &&
        (memory->rate_error < 0 || is_due(port, memory->rate_round, memory->rate_changes))) {
        memory->rate_error = read_rate(port, &memory->rate);
        memory->rate_round = port->device->rounds.current;
        memory->rate_changes = memory->changes;
        memory->rate_read_at = monotonic_now();
    }
    if (memory->rate_error < 0)
        return memory->rate_error;
    *ret = memory->rate;
    if (ret->speed == SPEED_SDR && memory->true_speed_changes == memory->changes) {
        ret->speed = memory->true_speed;
        ret->bytes_per_second = link_data_rate(ret->speed, ret->lanes);
    }
    return 0;
}

void port_forget_rate(struct port *port)
{
    if (port->memory.rate_round != port->device->rounds.current)
        port->memory.rate_round = 0;
}

void port_note_true_speed(struct port *port, enum link_speed speed)
{
    port->memory.true_speed = speed;
    port->memory.true_speed_changes = port->memory.changes;
}
