#include "lib/node/pcie.h"

#include <errno.h>

#include "lib/rdma/device.h"

double pcie_usable_rate(double rate)
{
    /* The usual payload size. Every few packets bring an acknowledgement and a credit update. */
    const double payload = 256, headers = 26, packets = 4, control = 16;

    return rate * (packets * payload) / (packets * (payload + headers) + control);
}

double pcie_parse_speed(const char *text)
{
    static const struct {
        const char *name, *old_name;
        double bits_per_second;
    } speeds[] = {
        {"2.5 GT/s", "2.5 GT/s", 2.5e9 * 8 / 10},   {"5.0 GT/s", "5 GT/s", 5e9 * 8 / 10},
        {"8.0 GT/s", "8 GT/s", 8e9 * 128 / 130},    {"16.0 GT/s", "16 GT/s", 16e9 * 128 / 130},
        {"32.0 GT/s", "32 GT/s", 32e9 * 128 / 130}, {"64.0 GT/s", "64 GT/s", 64e9},
    };

    FOREACH (speed, speeds)
        if (starts_with(text, speed->name) || starts_with(text, speed->old_name))
            return speed->bits_per_second / 8;
    return 0;
}

/* `which` is "current" or "max". */
static struct pcie_link read_link(const struct tree *sys, const char *function, const char *which)
{
    const uint64_t most_lanes = 32; /* A function that has fallen off the bus reads as all ones: 63. */
    char speed[VALUE_SIZE];
    uint64_t lanes = 0;

    (void)tree_read(sys, speed, "%s/%s_link_speed", function, which);
    (void)tree_read_u64(sys, &lanes, "%s/%s_link_width", function, which);
    return (struct pcie_link){pcie_parse_speed(speed), lanes <= most_lanes ? (unsigned)lanes : 0};
}

/* What two ends can do together, as far as they say. Never less than `now`: virtual bridges make theirs up. */
static struct pcie_link best_between(struct pcie_link a, struct pcie_link b, struct pcie_link now)
{
    if (pcie_rate(a) == 0)
        a = b;
    if (pcie_rate(b) == 0)
        b = a;
    if (pcie_rate(a) == 0)
        return (struct pcie_link){0};
    return (struct pcie_link){MAX(MIN(a.lane_rate, b.lane_rate), now.lane_rate), MAX(MIN(a.lanes, b.lanes), now.lanes)};
}

static void keep_narrower(struct pcie_link *narrowest, struct pcie_link link)
{
    if (pcie_rate(link) > 0 && pcie_rate(link) < pcie_rate(*narrowest))
        *narrowest = link;
}

/* Shortens a path to its parent, and returns whether that is a PCI function. */
static bool climb(char *path)
{
    char *slash = strrchr(path, '/');

    *(slash ? slash : path) = '\0';
    return is_pci_address(basename(path));
}

static int find_function(const struct device *device, char path[static PATH_MAX])
{
    const struct tree *sys = &device->host->sys;
    char physical[PATH_MAX];
    int r = tree_resolve(sys, path, "%s/device", device->home.path);

    if (r < 0)
        return r == -ENOENT || r == -EXDEV ? -EOPNOTSUPP : r;
    /* A recording may have a plain folder in place of the link. */
    if (equal(basename(path), "device"))
        return 0;
    /* A sub-function lies below its function. */
    while (*path && !is_pci_address(basename(path)))
        climb(path);
    if (device->is_virtual && tree_resolve(sys, physical, "%s/physfn", path) == 0)
        text_copy(path, PATH_MAX, physical);
    return *path ? 0 : -EOPNOTSUPP;
}

int pcie_read_links(const struct device *device, struct pcie_links *ret)
{
    const struct tree *sys = &device->host->sys;
    char path[PATH_MAX], power[VALUE_SIZE];
    struct pcie_links links;
    int r = find_function(device, path);

    if (r < 0)
        return r;
    /* The bridges above a function that is awake are awake too. */
    if (tree_read(sys, power, "%s/power/runtime_status", path) == 0 && starts_with(power, "suspend"))
        return -EOPNOTSUPP;
    links.now = links.path_now = read_link(sys, path, "current");
    if (pcie_rate(links.now) == 0)
        return -EOPNOTSUPP;
    links.max = read_link(sys, path, "max");

    /* Functions come in pairs, the two ends of a link. Between two pairs lies the inside of a switch. */
    const struct pcie_link unknown = {0};
    bool has_port = climb(path);
    links.path_max = best_between(links.max, has_port ? read_link(sys, path, "max") : unknown, links.now);
    while (has_port && climb(path)) {
        struct pcie_link now = read_link(sys, path, "current"), max = read_link(sys, path, "max");

        has_port = climb(path);
        keep_narrower(&links.path_now, now);
        keep_narrower(&links.path_max, best_between(max, has_port ? read_link(sys, path, "max") : unknown, now));
    }
    *ret = links;
    return 0;
}
