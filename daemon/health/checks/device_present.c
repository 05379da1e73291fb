/* Whether each adapter is there, and stays. */
#include <stdio.h>

#include "daemon/health/functions.h"
#include "daemon/health/kernel_lines.h"
#include "daemon/health/presence.h"
#include "daemon/health/silences.h"

#define MOST_RETURNS 16
/* The devices of a driver that is reloaded all go within this time. */
#define ONE_RELOAD (2 * MINUTE)
/* A boot has set up its network by then. */
#define SETTING_UP (15 * MINUTE)

USES_FAMILIES(hca_device_info, hca_pci_function_without_device, hca_service_state, fact_pci_bus_listed);

struct settings {
    usec_t window;
    uint64_t returns;
};

struct state {
    instant returns[MOST_RETURNS]; /* newest first */
    bool at_boot[MOST_RETURNS];    /* likewise */
};

static const char *parse_returns(const char *text, void *target)
{
    return value_count(text, target) || *(uint64_t *)target > MOST_RETURNS ? "a number from 1 to 16" : NULL;
}

static const struct check_key keys[] = {
    {"returns", offsetof(struct settings, returns), parse_returns, "3",
     "How often an adapter may vanish and come back before that is a warning, up to 16"},
    {"window", offsetof(struct settings, window), value_window, "12h", "Within this time"},
    {0},
};

/* With no other adapter of its driver, a reload cannot be told from a fault. */
static bool was_reloaded(const struct subject *s)
{
    size_t others = 0;

    if (is_openibd_at_work(s->facts))
        return true;
    FOREACH_N (place, RECORDS(s->history), RECORD_COUNT(s->history)) {
        const struct device_record *other = *place;

        if (other == s->record || !other->label || other->retired ||
            (other->facts && (other->facts->is_virtual || !same_text(other->facts->driver, s->device->driver))))
            continue;
        if (is_within(other->gone_at, s->record->gone_at, ONE_RELOAD))
            others++;
        else if (other->facts)
            return false;
    }
    return others > 0;
}

static void add_return(const struct subject *s, struct state *state)
{
    memmove(state->returns + 1, state->returns, (MOST_RETURNS - 1) * sizeof(*state->returns));
    memmove(state->at_boot + 1, state->at_boot, (MOST_RETURNS - 1) * sizeof(*state->at_boot));
    state->returns[0] = s->now;
    state->at_boot[0] = s->now < (instant)SETTING_UP;
    save_state(s, SAVE_NOW);
}

/* Forming a bond or entering switchdev mode makes the device anew in every boot, so those must not add up. */
static void drop_returns_of_earlier_boots(struct state *state)
{
    struct state kept = {0};

    for (size_t i = 0, count = 0; i < MOST_RETURNS; i++)
        if (!state->at_boot[i] || state->returns[i] > 0) {
            kept.returns[count] = state->returns[i];
            kept.at_boot[count++] = state->at_boot[i];
        }
    *state = kept;
}

static void judge_device(const struct subject *s)
{
    const struct settings *settings = s->settings;
    const instant *returns = ((struct state *)s->state)->returns;
    size_t count = 0;

    if (s->raised != STATUS_WARNING)
        drop_returns_of_earlier_boots(s->state);
    if (s->record->has_returned && !s->record->is_lent && !s->record->is_frontend &&
        !is_excused(s, s->record->gone_at) && !was_reloaded(s))
        add_return(s, s->state);
    while (count < MOST_RETURNS && is_within(returns[count], s->now, settings->window))
        count++;
    pass(s);
    wait_as(s, WAIT_NONE);
    if (count >= settings->returns)
        fault_as(s, STATUS_WARNING,
                 "vanished and came back %zu time%s in %s; a sound adapter stays. %s "
                 "After a repair, or if its driver was reloaded on purpose, %s.",
                 count, plural((double)count), DURATION_TEXT(settings->window),
                 KERNEL_ADVICE(s, LINES_OF_FAILURE, returns[count - 1], "reseat the card"), RUN_CLEAR(s));
}

static struct words describe_loss(const struct subject *s)
{
    const struct device_record *record = s->record;
    struct fact function = find_bare_function(s->facts, record);
    const char *holder = "";
    struct words words;

    if (function.sample && fact_label(function, "driver"))
        holder = ", and its driver still holds that PCI function";
    else if (function.sample)
        holder = ", and no driver holds that PCI function";
    if (!equal(s->name, record->name))
        snprintf(words.text, sizeof(words.text), ", as %s%s", record->name, holder);
    else if (record->pci_address)
        snprintf(words.text, sizeof(words.text), ", at %s%s", record->pci_address, holder);
    else
        words.text[0] = '\0';
    return words;
}

static void blame_dead_function(const struct subject *s)
{
    struct fact function = find_pci_function(s->facts, s->record->pci_address);
    const char *driver = fact_label(function, "driver");

    /* Without its sample, the words that the finding has are the better ones. */
    if (!function.sample && s->raised)
        return;
    fault(s, "%s has no RDMA device; %s%s holds that PCI function. %s If it is unused, %s.",
          function.value > 0 ? "is an InfiniBand adapter, but" : "is like the node's working adapters, but",
          driver ? "the driver " : "no driver", driver ? driver : "",
          KERNEL_ADVICE(s, LINES_OF_FAILURE, 0, driver ? "reload the driver" : "load the driver or reseat the card"),
          RUN_RETIRE(s));
}

static void judge_absent_device(const struct subject *s)
{
    const struct device_record *record = s->record;
    enum whereabouts function = find_function(s, record);
    bool is_on_bus = function == FUNCTION_ON_BUS || !record->pci_address;

    if (!s->facts->is_complete)
        return;
    if (record->is_away) {
        not_applicable(s);
        add_note(s, record->is_lent ? "is in a pod's network namespace, where it cannot be checked."
                                    : "has been taken away by the host, as during its servicing.");
        return;
    }
    /* No boot brings back what is not on the bus. */
    wait_as(s, function == FUNCTION_GONE ? WAIT_HOLD : may_return(s, record) ? WAIT_RELOAD : WAIT_GRACE);
    if (function == FUNCTION_UNREAD)
        read_again(s, fact_pci_bus_listed);
    if (record->is_dead_function && !record->remembered)
        blame_dead_function(s);
    else if (record->is_expected && !record->remembered)
        fault(s, "is expected by the configuration, and is not there. Check lspci and the kernel log.");
    else
        fault(s, "is gone; it was there before%s. %s If it was removed on purpose, %s.", describe_loss(s).text,
              KERNEL_ADVICE(s, LINES_OF_FAILURE, record->last_seen_at,
                            is_on_bus ? "reload the driver" : "reseat the card"),
              RUN_RETIRE(s));
}

static void judge_node(const struct subject *s)
{
    uint64_t expected = s->config->expected_devices, present = 0, excused = count_lent_adapters(s).devices;

    FOREACH_N (place, RECORDS(s->history), RECORD_COUNT(s->history)) {
        present += (*place)->facts && !(*place)->facts->is_virtual && !(*place)->is_management;
        excused +=
            !(*place)->facts && !(*place)->is_away && !(*place)->is_management && is_silenced_on(s, *place, NO_PORT);
    }
    if (expected == 0) {
        not_applicable(s);
    } else if (present + excused >= expected) {
        pass(s);
    } else if (s->facts->is_complete) {
        wait_as(s, devices_may_return(s) ? WAIT_RELOAD : WAIT_GRACE);
        fault(s, "The node has %ju RDMA device%s; the configuration expects %ju. Check lspci and the kernel log.",
              (uintmax_t)present, plural((double)present), (uintmax_t)expected);
    }
}

static void forget(void *data, struct names *forgotten)
{
    struct state *state = data;
    double count = 0;

    FOREACH (at, state->returns)
        count += *at != 0;
    add_forgotten(forgotten, count, "time that it vanished", "times that it vanished");
    *state = (struct state){0};
}

const struct check device_present_check = {
    .name = "device_present",
    .finds =
        "An adapter that was there, or is expected, and is gone. A PCI function that [should have an RDMA "
        "device](node.md#functions-without-a-device), and has none. An adapter that keeps vanishing and coming back",
    .advice = "Look in `lspci` and the kernel log. Reload the driver, or reseat the card",
    .severity = STATUS_CRITICAL,
    .severities = "critical; warning",
    .wait = WAIT_GRACE,
    .judge_node = judge_node,
    .judge_device = judge_device,
    .judge_absent_device = judge_absent_device,
    .evidence = {&hca_device_info},
    .also_reads = {&hca_pci_function_without_device, &hca_service_state, &fact_kernel_line},
    .settings_size = sizeof(struct settings),
    .keys = keys,
    .state_size = sizeof(struct state),
    .saved = (const struct saved[]){SAVE_TIME(struct state, returns), SAVE_FLAG(struct state, at_boot), {0}},
    .forget = forget,
};
