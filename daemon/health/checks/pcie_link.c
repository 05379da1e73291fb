/* Whether the way to memory trained lower than it could, and too low for the adapter's link. */
#include <stdio.h>

#include "daemon/health/subject.h"
#include "lib/node/pcie.h"
#include "lib/util/real.h"

USES_FAMILIES(hca_pcie_path_rate_bytes_per_second, fact_pcie_degraded_link);

/* A card with two ports is seldom meant to fill both at once. One with planes is. */
static double needed_rate(const struct device_facts *device)
{
    double fastest = 0, sum = 0;

    FOREACH_N (port, device->ports, device->port_count) {
        fastest = larger(fastest, port->rate);
        sum += larger(0, port->rate);
    }
    return device->planes > 1 ? sum : fastest;
}

static void blame(const struct subject *s, struct fact link, double needed)
{
    const char *lower = fact_label(link, "lower"), *upper = fact_label(link, "upper");
    bool is_own = !lower || same_text(lower, s->device->pci_address) || !s->device->pci_address;
    char ends[2 * PCI_ADDRESS_SIZE + 64] = "";

    if (lower)
        snprintf(ends, sizeof(ends), ", from %s%s%s,", lower, upper ? " to " : "", upper ? upper : "");
    fault(s, "has a PCIe link%s%s that trained to %s instead of %s, and carries only %s of its network's %s. %s",
          is_own ? "" : " above its switch", ends, fact_label(link, "now"), fact_label(link, "best"),
          BIT_RATE_TEXT(pcie_usable_rate(link.value)), BIT_RATE_TEXT(needed),
          is_own ? "Reseat the card and its riser, and check the slot's BIOS settings."
                 : "Check that switch's cable or riser, and the BIOS settings of the port above it.");
}

static void judge_device(const struct subject *s)
{
    struct fact degraded = fact_of(s, fact_pcie_degraded_link);
    double needed = needed_rate(s->device);

    if (s->device->role == ROLE_MANAGEMENT)
        not_applicable(s);
    else if (degraded.sample && pcie_usable_rate(degraded.value) < needed)
        blame(s, degraded, needed);
    else if (fact_of(s, hca_pcie_path_rate_bytes_per_second).sample && (!degraded.sample || needed > 0))
        pass(s);
}

const struct check pcie_link_check = {
    .name = "pcie_link",
    .finds = "A link on the way to the root that trained below its best **and** cannot carry the adapter's fastest "
             "port, or all its planes",
    .advice = "Reseat the card or riser of the link that is named; check the BIOS",
    .severity = STATUS_WARNING,
    .judge_device = judge_device,
    .evidence = {&hca_pcie_path_rate_bytes_per_second},
};
