/* Whether the ports that should be active are. */
#include <stdio.h>

#include "daemon/health/presence.h"
#include "daemon/health/silences.h"

USES_FAMILIES(hca_port_state, hca_pci_function_without_device);

static void blame_dead_link(const struct subject *s)
{
    const struct port_facts *port = s->port;
    const char *state = port_state_name(port), *how = port_has_link(port) ? "not active" : "down";
    const char *parts = port->layer == LAYER_ETHERNET ? "the interface, the cable" : "the cable";
    char seen[64];

    if (equal(state, "Down"))
        text_copy(seen, sizeof(seen), how);
    else
        snprintf(seen, sizeof(seen), "%s, in state %s", how, state);
    if (s->expected.use == USE_ACTIVE)
        fault(s, "is %s; it is expected to be active.%s Check %s and the switch port.", seen, CABLING(s), parts);
    else
        fault(s, "is %s; it was active before.%s Check %s and the switch port, or %s if it is down on purpose.", seen,
              CABLING(s), parts, RUN_RETIRE(s));
}

static void judge_missing_port(const struct subject *s)
{
    if (!s->device->answers)
        return;
    if (s->expected.use == USE_ACTIVE)
        fault(s, "is expected to be active, but the adapter has no such port. Check the configuration.");
    else if (s->past->seen_up)
        unknown(s, CAUSE_BLIND, "was active, and its adapter does not show it any more.");
    else if (!s->past->was_active)
        not_applicable(s);
}

static void judge_port(const struct subject *s)
{
    const struct port_facts *port = s->port;

    if (!port) {
        judge_missing_port(s);
    } else if (!is_known(port->state)) {
        unknown(s, CAUSE_BLIND, "has a state that cannot be read.");
    } else if (port_is_active(port)) {
        pass(s);
    } else if (port_has_link(port) && port->layer == LAYER_INFINIBAND) {
        fault(s,
              "has a link but stays in %s; a subnet manager should have made it active.%s "
              "Check that one is running and can reach this port.",
              port_state_name(port), CABLING(s));
    } else if (port_is_in_use(s)) {
        blame_dead_link(s);
    } else if (s->history->was_refused) {
        unknown(s, CAUSE_BLIND,
                "is down, and the history that would say whether it was in use was lost. If it is unused, %s.",
                RUN_RETIRE(s));
    } else if (s->single_poll && !s->record->remembered) {
        cannot_make(s, "no history or configuration says whether a down port should be up");
    } else {
        not_applicable(s);
    }
}

struct census {
    uint64_t active, unread, silenced;
    bool any_active; /* virtual functions too */
};

static struct census count_ports(const struct subject *s)
{
    struct census census = {0};

    FOREACH_N (place, RECORDS(s->history), RECORD_COUNT(s->history)) {
        const struct device_facts *device = (*place)->facts;

        FOREACH_N (past, PORTS(*place), PORT_COUNT(*place)) {
            const struct port_facts *port = facts_port(device, past->number);

            census.silenced +=
                past->was_active && !(port && port_is_active(port)) && is_silenced_on(s, *place, past->number);
        }
        if (!device)
            continue;
        census.unread += !device->is_virtual && !device->answers;
        FOREACH_N (port, device->ports, device->port_count) {
            census.any_active |= port_is_active(port);
            census.active += !device->is_virtual && port_is_active(port);
            census.unread += !device->is_virtual && !is_known(port->state);
        }
    }
    return census;
}

static void judge_node(const struct subject *s)
{
    const struct census census = count_ports(s);
    uint64_t expected = s->config->expected_active_ports;

    /* With no history, a node whose links have yet to come up would pass for one that uses none. */
    if (!s->settled && !census.any_active &&
        (s->facts->device_count > 0 || fact_of(s, hca_pci_function_without_device).sample))
        unknown(s, CAUSE_STARTING, "Too early to tell: no port is active yet.");

    if (expected == 0) {
        not_applicable(s);
    } else if (census.active + census.silenced >= expected) {
        pass(s);
    } else if (census.unread > 0 || !s->facts->is_complete) {
        cannot_make(s, "a port's state cannot be read");
    } else {
        wait_as(s, devices_may_return(s) ? WAIT_RELOAD : WAIT_GRACE);
        fault(s,
              "The node has %ju active port%s; the configuration expects %ju. "
              "Check the cables and switch ports of those that are down.",
              (uintmax_t)census.active, plural((double)census.active), (uintmax_t)expected);
    }
}

const struct check port_state_check = {
    .name = "port_state",
    .finds = "A port that was active, or is expected to be, and is not. An InfiniBand link left in Init or Armed",
    .advice = "Check the cable and the switch port; for Init, the subnet manager",
    .severity = STATUS_CRITICAL,
    .wait = WAIT_GRACE,
    .judge_node = judge_node,
    .judge_port = judge_port,
    .occasion = EVEN_IF_MISSING,
    .evidence = {&hca_port_state},
};
