/* The adapter's way to memory: its PCIe link, the narrowest link above that, and the errors seen on it. */
#include "lib/node/pcie.h"
#include "collectors/collector.h"
#include "lib/util/pace.h"
#include "lib/util/real.h"
#include "lib/util/table.h"

/* Polls between readings. Both seldom change, and the link costs register reads on every hop. */
#define ERROR_POLLS 6
#define LINK_POLLS 24

enum { LANES, MAX_LANES, RATE, MAX_RATE, PATH_RATE, PATH_MAX_RATE, ERRORS, VIRTUAL_FUNCTION };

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
    [ERRORS] =
        {PER_DEVICE, COUNTER, "hca_pcie_errors_total", "PCIe errors that the adapter reported by AER.", {"severity"}},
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

static const struct severity {
    const char *name, *file, *total;
} severities[] = {
    [PCIE_CORRECTABLE] = {"correctable", "aer_dev_correctable", "TOTAL_ERR_COR"},
    [PCIE_NONFATAL] = {"nonfatal", "aer_dev_nonfatal", "TOTAL_ERR_NONFATAL"},
    [PCIE_FATAL] = {"fatal", "aer_dev_fatal", "TOTAL_ERR_FATAL"},
};

struct state {
    struct pace link_pace, error_pace;
    struct pcie_links links;
    int links_result;
    struct tally {
        uint64_t count;
        int result;
    } errors[LENGTH(severities)];
};

static void read_errors(const struct device *device, struct state *state)
{
    CLEANUP(buffer_done) struct buffer text = {0};

    for (size_t i = 0; i < LENGTH(severities); i++) {
        struct tally *tally = &state->errors[i];

        tally->result =
            tree_read_file(&device->host->sys, &text, 65536, "%s/device/%s", device->home.path, severities[i].file);
        /* One report can set several of the lines above the total. */
        if (tally->result == 0)
            tally->result = table_find_number(buffer_text(&text), severities[i].total, &tally->count);
    }
}

static void emit_known(struct collection *c, size_t family, double value)
{
    if (value > 0)
        emit(c, &families[family], COUNT((uint64_t)nearest(value)), NULL);
}

static void emit_links(struct collection *c, const struct pcie_links *links)
{
    emit_known(c, LANES, links->now.lanes);
    emit_known(c, MAX_LANES, links->max.lanes);
    emit_known(c, RATE, pcie_rate(links->now));
    emit_known(c, MAX_RATE, pcie_rate(links->max));
    emit_known(c, PATH_RATE, pcie_rate(links->path_now));
    emit_known(c, PATH_MAX_RATE, pcie_rate(links->path_max));
}

static void collect(struct collection *c)
{
    const struct device *device = c->device;
    struct state *state = c->state;

    if (*device->physical_address)
        emit(c, &families[VIRTUAL_FUNCTION], COUNT(1), LABELS(device->physical_address));
    if (device->is_virtual && !full_virtual_functions)
        return;

    if (pace_is_due(&state->link_pace, c->now, LINK_POLLS))
        state->links_result = pcie_read_links(device, &state->links);
    if (pace_is_due(&state->error_pace, c->now, ERROR_POLLS))
        read_errors(device, state);

    if (got_optional(c, state->links_result, "the PCIe link"))
        emit_links(c, &state->links);
    for (size_t i = 0; i < LENGTH(severities); i++)
        if (got_optional(c, state->errors[i].result, severities[i].file))
            emit_keyed(c, &families[ERRORS], (int)i, COUNT(state->errors[i].count), LABELS(severities[i].name));
}

const struct collector pcie_collector = {
    .name = "pcie",
    .help = "PCIe speed, width and errors of each adapter",
    .scope = SCOPE_DEVICE,
    .on_virtual_functions = true,
    FAMILIES(families),
    .state_size = sizeof(struct state),
    .collect = collect,
};
