#include "lib/node/pcie.h"

#include <errno.h>
#include <stdio.h>

#include "lib/rdma/device.h"
#include "lib/util/table.h"

double pcie_usable_rate(double rate)
{
    /* The usual payload size. Every few packets bring an acknowledgement and a credit update. */
    const double payload = 256, headers = 26, packets = 4, control = 16;

    return rate * (packets * payload) / (packets * (payload + headers) + control);
}

static const struct speed {
    const char *name, *short_name; /* old kernels print the latter */
    double bits_per_second;
} speeds[] = {
    {"2.5 GT/s", "2.5 GT/s", 2.5e9 * 8 / 10},   {"5.0 GT/s", "5 GT/s", 5e9 * 8 / 10},
    {"8.0 GT/s", "8 GT/s", 8e9 * 128 / 130},    {"16.0 GT/s", "16 GT/s", 16e9 * 128 / 130},
    {"32.0 GT/s", "32 GT/s", 32e9 * 128 / 130}, {"64.0 GT/s", "64 GT/s", 64e9},
};

double pcie_parse_speed(const char *text)
{
    FOREACH (speed, speeds)
        if (starts_with(text, speed->name) || starts_with(text, speed->short_name))
            return speed->bits_per_second / 8;
    return 0;
}

struct phrase pcie_link_phrase(struct pcie_link link)
{
    const struct speed *speed = speeds;
    struct phrase phrase;

    while (speed < &speeds[LENGTH(speeds) - 1] && speed->bits_per_second / 8 < link.lane_rate)
        speed++;
    snprintf(phrase.text, sizeof(phrase.text), "%s x%u", speed->short_name, link.lanes);
    return phrase;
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

static void copy_address(char address[static PCI_ADDRESS_SIZE], const char *path)
{
    text_copy(address, PCI_ADDRESS_SIZE, is_pci_address(basename(path)) ? basename(path) : "");
}

/* The link above the function at `path`, which then leads to the upper end. */
static struct pcie_hop read_hop(const struct tree *sys, char *path, struct pcie_link now, struct pcie_link max)
{
    const struct pcie_link unknown = {0};
    struct pcie_hop hop = {.now = now};

    copy_address(hop.lower, path);
    hop.best = best_between(max, climb(path) ? read_link(sys, path, "max") : unknown, now);
    copy_address(hop.upper, path);
    return hop;
}

static void keep_if_degraded(struct pcie_hop *narrowest, const struct pcie_hop *hop)
{
    double rate = pcie_rate(hop->now), known = pcie_rate(narrowest->now);

    if (rate > 0 && rate < pcie_rate(hop->best) && (known == 0 || rate < known))
        *narrowest = *hop;
}

int pcie_read_links(const struct device *device, struct pcie_links *ret)
{
    const struct tree *sys = &device->host->sys;
    char path[PATH_MAX], power[VALUE_SIZE];
    struct pcie_links links = {0};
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
    struct pcie_hop hop = read_hop(sys, path, links.now, links.max);
    links.path_max = hop.best;
    keep_if_degraded(&links.degraded, &hop);
    while (*hop.upper && climb(path)) {
        hop = read_hop(sys, path, read_link(sys, path, "current"), read_link(sys, path, "max"));
        keep_narrower(&links.path_now, hop.now);
        keep_narrower(&links.path_max, hop.best);
        keep_if_degraded(&links.degraded, &hop);
    }
    *ret = links;
    return 0;
}

#define LONGEST_AER_FILE 65536

static const struct {
    const char *file, *total, *root_file;
} error_files[PCIE_SEVERITIES] = {
    [PCIE_CORRECTABLE] = {"aer_dev_correctable", "TOTAL_ERR_COR"},
    [PCIE_NONFATAL] = {"aer_dev_nonfatal", "TOTAL_ERR_NONFATAL"},
    [PCIE_FATAL] = {"aer_dev_fatal", "TOTAL_ERR_FATAL", "aer_rootport_total_err_fatal"},
};

static int read_own_errors(const struct tree *sys, const char *function, enum pcie_severity severity, uint64_t *ret)
{
    CLEANUP(buffer_done) struct buffer text = {0};
    int r = tree_read_file(sys, &text, LONGEST_AER_FILE, "%s/%s", function, error_files[severity].file);

    /* One report can set several of the lines above the total. */
    return r < 0 ? r : table_find_number(buffer_text(&text), error_files[severity].total, ret);
}

int pcie_read_errors(const struct device *device, enum pcie_severity severity, uint64_t *ret)
{
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "%s/device", device->home.path);
    return read_own_errors(&device->host->sys, path, severity, ret);
}

int pcie_read_serious_errors(const struct device *device, uint64_t *ret)
{
    CLEANUP(buffer_done) struct buffer text = {0};
    uint64_t total = 0, unsupported = 0;
    int r = tree_read_file(&device->host->sys, &text, LONGEST_AER_FILE, "%s/device/%s", device->home.path,
                           error_files[PCIE_NONFATAL].file);

    if (r < 0)
        return r;
    if (table_find_number(buffer_text(&text), error_files[PCIE_NONFATAL].total, &total) < 0 ||
        table_find_number(buffer_text(&text), "UnsupReq", &unsupported) < 0)
        return -EOPNOTSUPP;
    *ret = total - MIN(unsupported, total);
    return 0;
}

/* Whether all that lies below a bridge are the card with that function, and its virtual functions. */
static bool leads_only_to(const struct tree *sys, const char *bridge, const char *function)
{
    CLEANUP(names_done) struct names entries = {0};

    if (tree_list(sys, &entries, "%s", bridge) < 0)
        return false;
    FOREACH_N (entry, entries.items, entries.count)
        if (is_pci_address(*entry) && !pci_same_card(*entry, function) &&
            !tree_has(sys, "%s/%s/physfn", bridge, *entry))
            return false;
    return true;
}

/* -ENOENT where the root port serves other devices too, such as a GPU behind the same switch. */
static int read_root_errors(const struct tree *sys, char *path, const char *file, uint64_t *ret)
{
    char below[PCI_ADDRESS_SIZE];

    for (copy_address(below, path); climb(path) && leads_only_to(sys, path, below); copy_address(below, path))
        if (tree_has(sys, "%s/%s", path, file))
            return tree_read_u64(sys, ret, "%s/%s", path, file);
    return -ENOENT;
}

int pcie_read_upstream_errors(const struct device *device, enum pcie_severity severity, uint64_t *ret)
{
    const struct tree *sys = &device->host->sys;
    const char *root_file = error_files[severity].root_file;
    char path[PATH_MAX], port[PATH_MAX];
    uint64_t at_port = 0, at_root = 0;
    int r = find_function(device, path);

    if (r < 0)
        return r;
    text_copy(port, sizeof(port), path);
    if (!climb(port))
        return -EOPNOTSUPP;
    r = read_own_errors(sys, port, severity, &at_port);

    /* The root's total includes the port's own errors, unless DPC or firmware handled them. */
    int root_result = root_file ? read_root_errors(sys, path, root_file, &at_root) : -ENOENT;
    if (r == -ENOENT || (r == 0 && root_result != -ENOENT))
        r = root_result;
    if (r == 0)
        *ret = MAX(at_port, at_root);
    return r;
}
