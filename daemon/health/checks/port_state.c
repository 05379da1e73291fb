/* Whether the ports that should be active are. */
#include <stdio.h>

#include "daemon/health/checks/cable.h"
#include "daemon/health/functions.h"
#include "daemon/health/history/observe.h"
#include "daemon/health/likeness.h"
#include "daemon/health/presence.h"
#include "daemon/health/silences.h"

USES_FAMILIES(hca_port_diagnosis_info, hca_port_state, hca_pci_function_without_device);

struct state {
    bool lacked_manager; /* its finding is, or began as, a link that no subnet manager made active */
};

/* "down, in state Polling" */
static struct phrase state_phrase(const struct port_facts *port)
{
    const char *state = port_state_name(port), *how = port_has_link(port) ? "not active" : "down";
    struct phrase phrase;

    if (equal(state, "Down"))
        text_copy(phrase.text, sizeof(phrase.text), how);
    else
        snprintf(phrase.text, sizeof(phrase.text), "%s, in state %s", how, state);
    return phrase;
}

static const char *parts_of(const struct port_facts *port)
{
    return port->layer == LAYER_ETHERNET ? "the interface, the cable and the switch port"
                                         : "the cable and the switch port";
}

static void blame_dead_link(const struct subject *s)
{
    const struct port_facts *port = s->port;
    const char *proof = port_polls_with_lid(port) ? ", and still has its LID" : "";

    if (s->expected.use == USE_ACTIVE)
        fault(s, "is %s; it is expected to be active.%s%s Check %s.", state_phrase(port).text, WHY_NO_LINK(s),
              CABLING(s), parts_of(port));
    else
        fault(s, "is %s; it was active before%s.%s%s Check %s, or %s if it is down on purpose.",
              state_phrase(port).text, proof, WHY_NO_LINK(s), CABLING(s), parts_of(port), RUN_RETIRE(s));
}

/* A pod may keep its interface down, and hands it back so. */
static bool is_down_for_pod(const struct port_record *past, const struct port_facts *port)
{
    return past->is_lent && port->interface_place != INTERFACE_HERE;
}

static struct opinion is_active(UNUSED const struct device_facts *device, const struct port_facts *port,
                                UNUSED const void *data)
{
    bool has_say = is_known(port->state) && (port_is_active(port) || port->interface_place != INTERFACE_ELSEWHERE);

    return has_say ? NUMBER_OPINION(port_is_active(port)) : NO_OPINION;
}

/* Nothing says that it has ever been in use. */
static void judge_idle_port(const struct subject *s)
{
    const struct majority likes = find_majority(s, is_active, NULL);

    /* Losing the link as well, as when the switch restarts, is no repair. Disabling the port is meant. */
    if (((const struct state *)s->state)->lacked_manager && s->port->physical_state != PHYSICAL_DISABLED)
        fault(
            s,
            "is %s; before that it had a link, which no subnet manager made active.%s Check %s, or %s if it is unused.",
            state_phrase(s->port).text, CABLING(s), parts_of(s->port), RUN_RETIRE(s));
    else if (likes.is_dissenting)
        fault_as(s, STATUS_WARNING, "is %s, while %zu of %zu like ports are active. Check %s, or %s if it is unused.",
                 state_phrase(s->port).text, likes.agreeing, likes.voters, parts_of(s->port), RUN_RETIRE(s));
    else if (s->history->was_refused)
        unknown(s, CAUSE_BLIND,
                "is down, and the history that would say whether it was in use was lost. If it is unused, %s.",
                RUN_RETIRE(s));
    /* That its likes have died too does not mend it. */
    else if (s->raised == STATUS_WARNING)
        fault_as(s, STATUS_WARNING,
                 "is %s, and was so while most like ports were active. Check %s, or %s if it is unused.",
                 state_phrase(s->port).text, parts_of(s->port), RUN_RETIRE(s));
    else if (s->single_poll && !s->record->remembered)
        cannot_make(s, "no history or configuration says whether a down port should be up");
    else
        not_applicable(s);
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

static void follow_manager(const struct subject *s, struct state *state)
{
    bool lacked =
        s->raised == STATUS_CRITICAL && (state->lacked_manager || (s->port && port_awaits_subnet_manager(s->port)));

    save_state(s, lacked != state->lacked_manager ? SAVE_NOW : SAVE_NOTHING);
    state->lacked_manager = lacked;
}

static void judge_port(const struct subject *s)
{
    const struct port_facts *port = s->port;

    follow_manager(s, s->state);
    if (!port) {
        judge_missing_port(s);
    } else if (!is_known(port->state)) {
        unknown(s, CAUSE_BLIND, "has a state that cannot be read.");
    } else if (port_is_active(port)) {
        pass(s);
    } else if (port_awaits_subnet_manager(port)) {
        fault(s,
              "has a link but stays in %s; a subnet manager should have made it active.%s "
              "Check that one is running and can reach this port.",
              port_state_name(port), CABLING(s));
    } else if (is_down_for_pod(s->past, port) && !s->raised) {
        not_applicable(s);
        add_note(s, "is down, as a pod has its interface or left it so.");
    } else if (port_is_in_use(s)) {
        blame_dead_link(s);
    } else {
        judge_idle_port(s);
    }
}

struct census {
    uint64_t active, unread;
    uint64_t excused;                               /* silenced, or in the hands of a pod or a virtual machine */
    bool any_active;                                /* virtual functions too */
    bool any_infiniband_active, any_infiniband_new; /* the second is on an adapter that has no history yet */
};

static struct census count_ports(const struct subject *s)
{
    struct census census = {.excused = count_lent_adapters(s).ports};

    FOREACH_N (place, RECORDS(s->history), RECORD_COUNT(s->history)) {
        const struct device_facts *device = (*place)->facts;

        FOREACH_N (past, PORTS(*place), PORT_COUNT(*place)) {
            const struct port_facts *port = facts_port(device, past->number);

            if (!(*place)->is_away && !(*place)->is_management && !(port && port_is_active(port)))
                census.excused += (port && is_down_for_pod(past, port)) ||
                                  (past->was_active && is_silenced_on(s, *place, past->number));
        }
        if (!device || device->role == ROLE_MANAGEMENT)
            continue;

        bool should_answer = !device->is_virtual && !(*place)->retired;

        census.unread += should_answer && !device->answers;
        FOREACH_N (port, device->ports, device->port_count) {
            census.any_active |= port_is_active(port);
            census.active += !device->is_virtual && port_is_active(port);
            census.unread += should_answer && !is_known(port->state);
            if (port->layer == LAYER_INFINIBAND) {
                census.any_infiniband_active |= port_is_active(port);
                census.any_infiniband_new |=
                    should_answer && !(*place)->remembered && port->physical_state != PHYSICAL_DISABLED;
            }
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
    /* A front-end Ethernet port is often up long before the rails. */
    else if (!s->settled && census.any_infiniband_new && !census.any_infiniband_active)
        unknown(s, CAUSE_STARTING, "Too early to tell: no InfiniBand port is active yet.");

    if (expected == 0) {
        not_applicable(s);
    } else if (census.active + census.excused >= expected) {
        pass(s);
    } else if (census.unread > 0 || !s->facts->is_complete) {
        unknown(s, CAUSE_BLIND, "The active ports cannot be counted, since some cannot be read.");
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
    .finds =
        "A port that is down, though it was active, still has its LID, or is expected to be up. An InfiniBand link "
        "that no subnet manager has made active. A port that is down among active [like ports](node.md#like-adapters)",
    .advice = "Check the cable and the switch port; for Init, the subnet manager",
    .severity = STATUS_CRITICAL,
    .severities = "critical; warning by like ports alone",
    .wait = WAIT_GRACE,
    .judge_node = judge_node,
    .judge_port = judge_port,
    .occasion = EVEN_IF_MISSING,
    .evidence = {&hca_port_state},
    .also_reads = {&hca_port_diagnosis_info},
    .state_size = sizeof(struct state),
    .saved = (const struct saved[]){SAVE_FLAG(struct state, lacked_manager), {0}},
};
