/* Whether the way to memory trained lower than it could, and too low for the adapter's link. */
#include <stdio.h>

#include "daemon/health/subject.h"
#include "lib/node/pcie.h"
#include "lib/util/real.h"

USES_FAMILIES(hca_pcie_path_rate_bytes_per_second, hca_pcie_path_max_rate_bytes_per_second, hca_pcie_lanes,
              hca_pcie_max_lanes);

static void judge_device(const struct subject *s)
{
    double rate = fact_of(s, hca_pcie_path_rate_bytes_per_second).value;
    double best = fact_of(s, hca_pcie_path_max_rate_bytes_per_second).value;
    double lanes = fact_of(s, hca_pcie_lanes).value, max_lanes = fact_of(s, hca_pcie_max_lanes).value;
    double link_rate = 0, usable = pcie_usable_rate(rate);
    char width[48] = "";

    if (!is_known(rate) || !is_known(best))
        return;
    FOREACH_N (port, s->device->ports, s->device->port_count)
        link_rate = larger(link_rate, port->rate);
    if (lanes < max_lanes)
        snprintf(width, sizeof(width), " The card runs at x%g of x%g.", lanes, max_lanes);

    if (rate < best && usable < link_rate)
        fault(s,
              "has a PCIe path that trained to %s instead of %s, and carries only %s of its link's %s.%s "
              "Reseat the card and its riser, and check the slot's BIOS settings.",
              BIT_RATE_TEXT(rate), BIT_RATE_TEXT(best), BIT_RATE_TEXT(usable), BIT_RATE_TEXT(link_rate), width);
    else if (rate >= best || link_rate > 0)
        pass(s);
}

const struct check pcie_link_check = {
    .name = "pcie_link",
    .finds = "A path to the root that trained below its best **and** cannot carry the adapter's fastest link",
    .advice = "Reseat the card and its riser; check the BIOS",
    .severity = STATUS_WARNING,
    .judge_device = judge_device,
    .evidence = {&hca_pcie_path_rate_bytes_per_second},
};
