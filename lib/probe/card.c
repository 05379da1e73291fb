#include "lib/probe/card.h"

#include <errno.h>
#include <sys/syscall.h>

#include "lib/rdma/port_counters.h"
#include "lib/util/log.h"
#include "lib/util/units.h"

/* Longer than the kernel caches a driver's counters. */
#define QUIET_WINDOW (20 * MILLISECOND)
/* In and out together: a share of the ceiling that would hardly show in the result, but no less than a floor. */
#define QUIET_SHARE 0.01
#define QUIET_BYTES_PER_SECOND 1e6
#define LARGEST_PACKET 4096
#define MOST_WATCHED_FUNCTIONS 16

/* Where a device's entry in the class points, cut to what all functions of its card have in common. */
static void find_card_path(const struct device *device, char path[static PATH_MAX])
{
    char *address = NULL;

    (void)tree_read_link(&device->host->sys, path, "%s", device->home.path);
    if (*device->pci_address)
        address = strstr(path, device->pci_address);
    if (!address || address == path) {
        *path = '\0';
        return;
    }
    /* All that is behind one bridge shares a link. On a root bus, as in most VMs, only a slot's functions do. */
    address[-1] = '\0';
    bool on_root_bus = starts_with(basename(path), "pci");
    address[-1] = '/';
    address[on_root_bus ? strlen(device->pci_address) - 1 : 0] = '\0';
}

int card_find(struct card *card, const struct device *device)
{
    const struct host *host = device->host;
    CLEANUP(names_done) struct names names = {0};
    char card_path[PATH_MAX], path[PATH_MAX];
    int r = tree_list(&host->sys, &names, DEVICE_CLASS);

    if (r < 0)
        return r;
    card->functions = calloc(names.count + 1, sizeof(*card->functions));
    if (!card->functions)
        return -ENOMEM;
    find_card_path(device, card_path);
    FOREACH_N (name, names.items, names.count) {
        bool belongs = equal(*name, device->name) ||
                       (*card_path && tree_read_link(&host->sys, path, DEVICE_CLASS "/%s", *name) == 0 &&
                        starts_with(path, card_path));

        if (belongs && !(card->functions[card->count++] = device_new(host, *name)))
            return -ENOMEM;
    }
    return 0;
}

void card_done(struct card *card)
{
    FOREACH_N (function, card->functions, card->count)
        device_free(*function);
    free(card->functions);
    *card = (struct card){0};
}

struct claim {
    uint64_t own_thread, owner; /* the owner is 0 if it is in another PID namespace */
    bool found;
};

static int inspect_domain(const struct nldev_fields *fields, void *data)
{
    struct claim *claim = data;
    uint64_t owner = 0, objects = 0;

    (void)nldev_number(fields, RDMA_NLDEV_ATTR_RES_PID, &owner);
    (void)nldev_number(fields, RDMA_NLDEV_ATTR_RES_USECNT, &objects);
    if (nldev_string(fields, RDMA_NLDEV_ATTR_RES_KERN_NAME) || owner == claim->own_thread || objects == 0)
        return 0;
    claim->found = true;
    claim->owner = owner;
    return 1;
}

static int inspect_domains(const struct nldev_fields *fields, void *claim)
{
    return nldev_each_entry(fields, RDMA_NLDEV_ATTR_RES_PD, inspect_domain, claim);
}

static bool refuse(const struct device *function, uint64_t owner, struct probe_report *report)
{
    char name[VALUE_SIZE];

    if (owner == 0)
        return probe_end(report, PROBE_BUSY, "a program in another container is using %s", function->name);
    if (tree_read(&function->host->proc, name, "%ju/comm", (uintmax_t)owner) < 0)
        text_copy(name, sizeof(name), "a program");
    return probe_end(report, PROBE_BUSY, "%s (PID %ju) is using %s", name, (uintmax_t)owner, function->name);
}

/* By protection domains, because a list of queue pairs costs a firmware command for each. */
bool card_is_unclaimed(struct card *card, struct probe_report *report)
{
    struct claim claim = {.own_thread = (uint64_t)syscall(SYS_gettid)};

    FOREACH_N (function, card->functions, card->count) {
        int r = device_query(*function, RDMA_NLDEV_CMD_RES_PD_GET, true, NLDEV_ANY, inspect_domains, &claim);

        device_end_poll(*function);
        if (claim.found)
            return refuse(*function, claim.owner, report);
        if (r < 0)
            return probe_end(report, PROBE_UNSUPPORTED, "RDMA netlink does not tell who is using %s: %s",
                             (*function)->name, error_text(r));
    }
    return true;
}

/* What cannot be read counts as nothing. */
static uint64_t rdma_bytes(struct port *port, enum port_counter data, enum port_counter packets)
{
    uint64_t count;
    unsigned bits;

    if (driver_counts_traffic(port, data))
        return port_read_driver_traffic(port, data, &count) == 0 ? count : 0;
    if (port_read_counter(port, data, &count, &bits) == 0)
        return count * port_data_unit(port);
    return port_read_driver_traffic(port, packets, &count) == 0 ? count * LARGEST_PACKET : 0;
}

static uint64_t ethernet_bytes(const struct port *port, const char *direction)
{
    const struct tree *sys = port->home.tree;
    char netdev[VALUE_SIZE];
    uint64_t count;

    if (tree_read(sys, netdev, "%s/gid_attrs/ndevs/0", port->home.path) < 0 ||
        tree_read_u64(sys, &count, "class/net/%s/statistics/%s_bytes", netdev, direction) < 0)
        return 0;
    return count;
}

static uint64_t card_bytes(struct card *card)
{
    uint64_t total = 0;

    FOREACH_N (function, card->functions, card->count) {
        struct device *device = *function;

        if (!host_wants_device(device->host, device->name))
            continue;
        device_begin_poll(device);
        /* A card may have hundreds of those, at two firmware commands each. */
        if (device->is_virtual && card->count > MOST_WATCHED_FUNCTIONS)
            continue;
        FOREACH_N (port, device->ports, device->port_count)
            total += rdma_bytes(*port, RECEIVE_DATA, RECEIVE_PACKETS) + ethernet_bytes(*port, "rx") +
                     rdma_bytes(*port, TRANSMIT_DATA, TRANSMIT_PACKETS) + ethernet_bytes(*port, "tx");
        device_end_poll(device);
    }
    return total;
}

bool card_is_quiet(struct card *card, struct probe_report *report)
{
    usec_t started = monotonic_now();
    uint64_t before = card_bytes(card);

    usleep(QUIET_WINDOW);
    uint64_t after = card_bytes(card);
    double rate = after > before ? (double)(after - before) / to_seconds(monotonic_now() - started) : 0;

    return rate <= MAX(QUIET_SHARE * probe_ceiling(report), QUIET_BYTES_PER_SECOND) ||
           probe_end(report, PROBE_BUSY, "the adapter is carrying %s", BIT_RATE_TEXT(rate));
}
