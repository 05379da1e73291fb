/* The adapter's way to memory: its PCIe link, the narrowest link above that, and the errors seen on it. */
#include "lib/node/pcie.h"
#include "collectors/collector.h"
#include "lib/util/real.h"

enum {
    LANES,
    MAX_LANES,
    RATE,
    MAX_RATE,
    PATH_RATE,
    PATH_MAX_RATE,
    DEGRADED,
    ERRORS,
    SERIOUS_ERRORS,
    UPSTREAM_ERRORS,
    VIRTUAL_FUNCTION
};

static const struct family families[] = {
    [LANES] = {PER_DEVICE, GAUGE, "hca_pcie_lanes", "Width of the adapter's PCIe link."},
    [MAX_LANES] = {PER_DEVICE, GAUGE, "hca_pcie_max_lanes", "The widest PCIe link that the adapter supports."},
    [RATE] = {PER_DEVICE, GAUGE, "hca_pcie_rate_bytes_per_second",
              "Rate of the adapter's PCIe link in one direction, after line encoding."},
    [MAX_RATE] = {PER_DEVICE, GAUGE, "hca_pcie_max_rate_bytes_per_second",
                  "The best PCIe rate that the adapter supports, whatever its slot."},
    [PATH_RATE] = {PER_DEVICE, GAUGE, "hca_pcie_path_rate_bytes_per_second",
                   "Rate of the narrowest PCIe link between the adapter and the root."},
    [PATH_MAX_RATE] = {PER_DEVICE, GAUGE, "hca_pcie_path_max_rate_bytes_per_second",
                       "What the path to the root would carry if each link trained to the best of both ends."},
    /* The rate of the narrowest link that trained below its best, with the addresses of its ends. */
    [DEGRADED] = {PER_DEVICE, FACT, "pcie_degraded_link", NULL, {"lower", "upper", "now", "best"}},
    [ERRORS] =
        {PER_DEVICE, COUNTER, "hca_pcie_errors_total", "PCIe errors that the adapter reported by AER.", {"severity"}},
    [SERIOUS_ERRORS] = {PER_DEVICE, FACT, "pcie_serious_errors"},
    [UPSTREAM_ERRORS] = {PER_DEVICE,
                         COUNTER,
                         "hca_pcie_upstream_errors_total",
                         "PCIe errors that AER counted at the port above the adapter, where its own fatal ones go too.",
                         {"severity"}},
    [VIRTUAL_FUNCTION] = {PER_DEVICE,
                          GAUGE,
                          "hca_pcie_virtual_function_info",
                          "The physical function that a virtual function or sub-function belongs to.",
                          {"physical_pci_address"}},
};

SHARE_FAMILY(hca_pcie_lanes, LANES);
SHARE_FAMILY(hca_pcie_max_lanes, MAX_LANES);
SHARE_FAMILY(hca_pcie_path_rate_bytes_per_second, PATH_RATE);
SHARE_FAMILY(hca_pcie_path_max_rate_bytes_per_second, PATH_MAX_RATE);
SHARE_FAMILY(hca_pcie_errors_total, ERRORS);
SHARE_FAMILY(hca_pcie_upstream_errors_total, UPSTREAM_ERRORS);
SHARE_FAMILY(fact_pcie_serious_errors, SERIOUS_ERRORS);
SHARE_FAMILY(fact_pcie_degraded_link, DEGRADED);

static const char *const severities[PCIE_SEVERITIES] = {
    [PCIE_CORRECTABLE] = "correctable",
    [PCIE_NONFATAL] = "nonfatal",
    [PCIE_FATAL] = "fatal",
};

static void emit_known(struct collection *c, size_t family, double value)
{
    if (value > 0)
        emit(c, &families[family], COUNT((uint64_t)nearest(value)), NULL);
}

static bool has_own_link(const struct device *device)
{
    return !device->is_virtual || full_virtual_functions;
}

static void collect_parent(struct collection *c)
{
    if (*c->device->physical_address)
        emit(c, &families[VIRTUAL_FUNCTION], COUNT(1), LABELS(c->device->physical_address));
}

static void collect_links(struct collection *c)
{
    struct pcie_links links;

    if (!has_own_link(c->device) || !got_optional(c, pcie_read_links(c->device, &links), "the PCIe link"))
        return;
    emit_known(c, LANES, links.now.lanes);
    emit_known(c, MAX_LANES, links.max.lanes);
    emit_known(c, RATE, pcie_rate(links.now));
    emit_known(c, MAX_RATE, pcie_rate(links.max));
    emit_known(c, PATH_RATE, pcie_rate(links.path_now));
    emit_known(c, PATH_MAX_RATE, pcie_rate(links.path_max));

    const struct pcie_hop *hop = &links.degraded;
    if (pcie_rate(hop->now) > 0)
        emit(c, &families[DEGRADED], REAL(pcie_rate(hop->now)),
             LABELS(if_known(hop->lower), if_known(hop->upper), pcie_link_phrase(hop->now).text,
                    pcie_link_phrase(hop->best).text));
}

static void collect_errors(struct collection *c)
{
    uint64_t count = 0;

    if (!has_own_link(c->device))
        return;
    if (got_optional(c, pcie_read_serious_errors(c->device, &count), "the AER counts"))
        emit(c, &families[SERIOUS_ERRORS], COUNT(count), NULL);
    for (enum pcie_severity severity = 0; severity < PCIE_SEVERITIES; severity++) {
        const char *const *labels = LABELS(severities[severity]);

        if (got_optional(c, pcie_read_errors(c->device, severity, &count), "the AER counts"))
            emit_keyed(c, &families[ERRORS], (int)severity, COUNT(count), labels);
        if (got_optional(c, pcie_read_upstream_errors(c->device, severity, &count), "the AER counts of the port above"))
            emit_keyed(c, &families[UPSTREAM_ERRORS], (int)severity, COUNT(count), labels);
    }
}

/* All of it seldom changes, and the link costs register reads on every hop. */
static const struct collector_part parts[] = {
    {ROWS(VIRTUAL_FUNCTION, VIRTUAL_FUNCTION), .when = ON_DEVICE_CHANGE, .collect = collect_parent},
    {ROWS(LANES, DEGRADED), .every = {2 * MINUTE, 24}, .longest_backoff = 24, .collect = collect_links},
    {ROWS(ERRORS, UPSTREAM_ERRORS), .every = {30 * SECOND, 6}, .longest_backoff = 6, .collect = collect_errors},
};

const struct collector pcie_collector = {
    .name = "pcie",
    .help = "PCIe speed, width and errors of each adapter",
    .scope = SCOPE_DEVICE,
    .on_virtual_functions = true,
    FAMILIES(families),
    PARTS(parts),
};
