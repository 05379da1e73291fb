/* The checks on an adapter as a whole. */
#include <stdio.h>

#include "daemon/health/judge.h"
#include "lib/node/pcie.h"
#include "lib/util/real.h"
#include "lib/util/units.h"

/* How far a hot sensor must cool before its finding ends, so that one at the limit does not flicker. */
#define HYSTERESIS 2

const struct bare_function *find_bare_function(const struct facts *facts, const struct device_record *record)
{
    FOREACH_N (function, BUFFER_ITEMS(&facts->bare_functions, struct bare_function),
               BUFFER_COUNT(&facts->bare_functions, struct bare_function))
        if (record->pci_address && equal(record->pci_address, function->pci_address))
            return function;
    return NULL;
}

void check_absent_device(const struct subject *s)
{
    const struct bare_function *function = find_bare_function(s->facts, s->record);
    const char *address = s->record->pci_address;
    bool renamed = !equal(s->name, s->record->name);

    if (!s->record->remembered)
        fault(s, CHECK_DEVICE_PRESENT, STATUS_CRITICAL,
              "is expected by the configuration, and is not there. Check lspci and the kernel log.");
    else
        fault(s, CHECK_DEVICE_PRESENT, STATUS_CRITICAL,
              "is gone; it was there before%s%s%s. %s If it was removed on purpose, %s.",
              renamed   ? ", as "
              : address ? ", at "
                        : "",
              renamed   ? s->record->name
              : address ? address
                        : "",
              !function          ? ""
              : function->driver ? ", and its driver still holds that PCI function"
                                 : ", and no driver holds that PCI function",
              function || !address ? "Check the kernel log, and reload the driver."
                                   : "Check lspci and the kernel log, and reseat the card.",
              RUN_CLEAR(s));
}

static void check_responsiveness(const struct subject *s)
{
    static const char advice[] = "Check the kernel log, and reset the adapter or reboot.";
    const struct device_facts *device = s->device;
    const char *problem = device->problem ? device->problem : "no reason given";

    if (device->answers) {
        pass(s, CHECK_DEVICE_RESPONSIVE);
        return;
    }
    /* Between a poll that timed out and the next being found stuck, the data is merely stale. */
    if (device->hangs || (device->is_stale && s->streaks[CHECK_DEVICE_RESPONSIVE].round != 0))
        fault(s, CHECK_DEVICE_RESPONSIVE, STATUS_CRITICAL,
              "does not answer: a query that should take milliseconds is stuck. %s", advice);
    else if (device->fails && s->record->has_answered)
        fault(s, CHECK_DEVICE_RESPONSIVE, STATUS_CRITICAL, "fails every query (%s); it answered before. %s", problem,
              advice);
    else
        cannot_make(s, CHECK_DEVICE_RESPONSIVE, "a device gives no fresh state, and is not known to be broken");

    if (device->fails)
        doubt(s, CHECK_DEVICE_RESPONSIVE, "cannot be read (%s).", problem);
    else
        doubt(s, CHECK_DEVICE_RESPONSIVE, "%s.",
              device->hangs      ? "does not answer"
              : device->is_stale ? "has only stale data"
                                 : "shows no port");
}

static void check_pcie_link(const struct subject *s)
{
    const struct device_facts *device = s->device;
    double link_rate = 0;

    FOREACH_N (port, device->ports, device->port_count)
        link_rate = larger(link_rate, port->rate);
    if (link_rate == 0 || !is_known(device->pcie_path_rate) || !is_known(device->pcie_path_max_rate))
        return;

    double usable = pcie_usable_rate(device->pcie_path_rate);
    char lanes[48] = "";

    if (device->pcie_lanes < device->pcie_max_lanes)
        snprintf(lanes, sizeof(lanes), " The card runs at x%g of x%g.", device->pcie_lanes, device->pcie_max_lanes);
    if (device->pcie_path_rate < device->pcie_path_max_rate && usable < link_rate)
        fault(s, CHECK_PCIE_LINK, STATUS_WARNING,
              "has a PCIe path that trained to %s instead of %s, and carries only %s of its link's %s.%s "
              "Reseat the card and its riser, and check the slot's BIOS settings.",
              BIT_RATE_TEXT(device->pcie_path_rate), BIT_RATE_TEXT(device->pcie_path_max_rate), BIT_RATE_TEXT(usable),
              BIT_RATE_TEXT(link_rate), lanes);
    else
        pass(s, CHECK_PCIE_LINK);
}

static void check_pcie_errors(const struct subject *s)
{
    usec_t age = (usec_t)(s->health->now - s->record->pcie_error_at);

    if (age < s->config->pcie_error_window)
        fault(s, CHECK_PCIE_ERRORS, STATUS_CRITICAL,
              "had an uncorrectable PCIe error %s ago; there should be none. Check the kernel log for AER, "
              "reseat the card, then %s.",
              DURATION_TEXT(MAX(age, 2 * SECOND)), RUN_CLEAR(s));
    else if (is_known(s->device->pcie_errors[PCIE_FATAL].total))
        pass_if_watching(s, CHECK_PCIE_ERRORS);
}

static void check_temperature(const struct subject *s)
{
    const struct sensor_facts *nearest = NULL;
    double margin = s->config->temperature_margin + (s->streaks[CHECK_TEMPERATURE].raised ? HYSTERESIS : 0);

    FOREACH_N (sensor, s->device->sensors, s->device->sensor_count)
        if (sensor->critical > 0 && is_known(sensor->celsius) &&
            (!nearest || sensor->critical - sensor->celsius < nearest->critical - nearest->celsius))
            nearest = sensor;
    if (nearest && nearest->celsius >= nearest->critical - margin)
        fault(s, CHECK_TEMPERATURE, STATUS_WARNING,
              "is at %.0f C on its sensor %s, whose critical value is %.0f C. Check the fans and the airflow.",
              nearest->celsius, nearest->name, nearest->critical);
    else if (nearest)
        pass(s, CHECK_TEMPERATURE);
}

static void check_registerable_memory(const struct subject *s)
{
    double limit = s->device->registerable_memory;

    if (limit < s->facts->memory)
        fault(s, CHECK_REGISTERABLE_MEMORY, STATUS_WARNING,
              "can register only %s; the node has %s. Raise mlx4_core's log_mtts_per_seg or log_num_mtt.",
              SIZE_TEXT(limit), SIZE_TEXT(s->facts->memory));
    else if (limit >= s->facts->memory)
        pass(s, CHECK_REGISTERABLE_MEMORY);
}

void check_device(const struct subject *s)
{
    check_responsiveness(s);
    check_pcie_link(s);
    check_pcie_errors(s);
    check_temperature(s);
    check_registerable_memory(s);
}
