/* Modules and cables that report an error, or measure something beyond their own alarm limits. */
#include <stdio.h>

#include "collectors/module.h"
#include "daemon/health/checks/cable.h"
#include "daemon/health/kernel_lines.h"
#include "lib/net/statistics.h"
#include "lib/phy/diagnosis.h"

/* Watts. Modules show a lane without light as 0.1 or 1 µW. */
#define DARK 1.5e-6

USES_FAMILIES(hca_port_module_info, hca_port_module_temperature_celsius, hca_port_module_receive_power_watts,
              hca_port_module_events_total, hca_port_diagnosis_info);

struct settings {
    usec_t window;
};

struct state {
    struct incident error; /* in the kernel log */
    /* Those that the driver counts, which are all that is known where the log is not read. */
    struct trail counted;
    instant counted_at;
    /* As last seen, since an InfiniBand port without a link cannot be asked. A byte may have become four. */
    char serial[4 * MODULE_TEXT_LENGTH + 1];
    bool is_beyond, is_blamed; /* at the last reading of each, so that its loss does not pass for a repair */
};

static const struct saved saved[] = {
    SAVE_MEMBERS(struct state, error, struct incident, saved_incident),
    SAVE_TRAIL(struct state, counted),
    SAVE_TIME(struct state, counted_at),
    SAVE_TEXT(struct state, serial),
    SAVE_FLAG(struct state, is_beyond),
    SAVE_FLAG(struct state, is_blamed),
    {0},
};

static const struct check_key keys[] = {
    {"window", offsetof(struct settings, window), value_window, "1h", "How long an error of the module counts"},
    {0},
};

#define REPLACE "Replace the module or cable"

static const struct wording {
    const char *what, *unit;
    double scale;
    const char *advice[2]; /* by HIGH_ALARM and LOW_ALARM */
} wordings[MONITORS] = {
    [MONITOR_TEMPERATURE] = {"a temperature", "°C", 1, {"Check the airflow over the adapter", REPLACE}},
    [MONITOR_VOLTAGE] = {"a supply",
                         "V",
                         1,
                         {"Reseat the module, and check the adapter's power",
                          "Reseat the module, and check the adapter's power"}},
    [MONITOR_BIAS] = {"a laser current", "mA", 1e3, {REPLACE, REPLACE}},
    [MONITOR_TRANSMIT_POWER] = {"transmitted light", "mW", 1e3, {REPLACE, REPLACE}},
    [MONITOR_RECEIVE_POWER] = {"received light",
                               "mW",
                               1e3,
                               {"Check that the modules at both ends are of one kind",
                                "Clean the connectors, then replace the cable or the module at the other end"}},
};

/* NAN if there is none. */
static double find_keyed(const struct subject *s, unsigned row, const char *interface, int key)
{
    EACH_FACT_OF (fact, s, &module_families[row])
        if (fact.key == key && is_about_cable(s, fact, interface))
            return fact.value;
    return NAN;
}

/* An Ethernet port shows all of its module's lanes. One that is dark in either direction is not among the link's. */
static bool is_in_use(const struct subject *s, struct fact lane)
{
    if (!port_has_link(s->port))
        return false;
    if (s->port->layer == LAYER_INFINIBAND)
        return true;
    return !(find_keyed(s, MONITOR_RECEIVE_POWER, interface_of(lane), lane.key) < DARK) &&
           !(find_keyed(s, MONITOR_TRANSMIT_POWER, interface_of(lane), lane.key) < DARK);
}

static bool judge_reading(const struct subject *s, enum monitor monitor, struct fact reading)
{
    const struct wording *wording = &wordings[monitor];
    const char *interface = interface_of(reading);
    double high = find_keyed(s, MODULE_LIMITS + monitor, interface, HIGH_ALARM);
    double low = find_keyed(s, MODULE_LIMITS + monitor, interface, LOW_ALARM);
    bool is_high = reading.value > high;
    char lane[32] = "";

    if (!is_high && !(reading.value < low))
        return false;
    if (monitor >= FIRST_LANE_MONITOR && !is_in_use(s, reading))
        return false;
    if (monitor >= FIRST_LANE_MONITOR)
        snprintf(lane, sizeof(lane), " on lane %d", reading.key);
    fault(s, "has a module with %s of %.4g %s%s; its own alarm limit is %.4g %s.%s %s.", wording->what,
          reading.value * wording->scale, wording->unit, lane, (is_high ? high : low) * wording->scale, wording->unit,
          cable_words(s, interface, cable_serial(s, interface)).text,
          wording->advice[is_high ? HIGH_ALARM : LOW_ALARM]);
    return true;
}

static void judge_readings(const struct subject *s, struct state *state)
{
    /* Without a link, the light says nothing of a repair. */
    if (port_has_link(s->port) && fact_of(s, hca_port_module_info).sample)
        state->is_beyond = false;
    for (enum monitor monitor = 0; monitor < MONITORS; monitor++)
        EACH_FACT_OF (reading, s, &module_families[monitor])
            state->is_beyond |= judge_reading(s, monitor, reading);
}

static void judge_diagnoses(const struct subject *s, struct state *state)
{
    if (fact_of(s, hca_port_diagnosis_info).sample || s->port->layer == LAYER_ETHERNET)
        state->is_blamed = false;
    EACH_FACT_OF (diagnosis, s, hca_port_diagnosis_info) {
        const char *interface = interface_of(diagnosis), *serial = cable_serial(s, interface);

        if (diagnosis.key != PROBLEM_MODULE)
            continue;
        state->is_blamed = true;
        fault(s, "has a fault in its module: the adapter says that %s.%s Reseat or replace the module or cable.",
              fact_label(diagnosis, "detail"), cable_words(s, interface, serial ? serial : state->serial).text);
    }
}

static void forget_errors(struct state *state)
{
    state->error.at = state->counted_at = 0;
}

/* The errors of a module go with it. A bond's are not told apart by member, so they are left to time. */
static void follow_serial(const struct subject *s, struct state *state)
{
    const char *serial = s->port->bond_members > 1 ? "" : fact_label(fact_of(s, hca_port_module_info), "serial");

    if (!serial || equal(serial, state->serial) || strlen(serial) >= sizeof(state->serial))
        return;
    if (*state->serial) {
        state->counted_at = 0;
        /* An error after the old one was pulled is the new one's. */
        if (state->error.at <= last_kernel_line(s, KERNEL_MODULE_UNPLUGGED).at)
            state->error.at = 0;
    }
    text_copy(state->serial, sizeof(state->serial), serial);
    save_state(s, SAVE_SOON);
}

/* mlx4 has two ports on one PCI function, and ends its line with the port's number. */
static bool names_another_port(const struct subject *s, const char *line)
{
    char ending[32];

    snprintf(ending, sizeof(ending), " on port %d", s->number);
    return line && strstr(line, " on port ") && !ends_with(line, ending);
}

static void follow_errors(const struct subject *s, struct state *state)
{
    struct fact sum = NO_FACT;

    EACH_FACT_OF (events, s, hca_port_module_events_total)
        if (events.key != MODULE_UNPLUGS)
            sum = (struct fact){(is_known(sum.value) ? sum.value : 0) + events.value, events.read_at};

    instant counted_after = state->counted.read_at;
    if (!names_another_port(s, last_kernel_line(s, KERNEL_MODULE_ERROR).text))
        follow_kernel_line(s, &state->error, KERNEL_MODULE_ERROR);
    /* The count is read long after the log, and must not bring back what was cleared in between. */
    if (follow(s, &state->counted, sum) > 0 && state->error.known_at < counted_after)
        state->counted_at = s->now;
    follow_serial(s, state);
}

static void judge_errors(const struct subject *s, const struct state *state)
{
    instant at = MAX(state->error.at, state->counted_at);

    if (!is_within(at, s->now, ((const struct settings *)s->settings)->window))
        return;
    wait_as(s, WAIT_NONE);
    fault(s, "had an error in its module or cable.%s %s", cable_words(s, NULL, state->serial).text,
          KERNEL_ADVICE(s, LINES(KERNEL_MODULE_ERROR), at, "reseat or replace the module or cable"));
}

static void judge_port(const struct subject *s)
{
    struct state *state = s->state;
    bool has_link = port_has_link(s->port);

    follow_errors(s, state);
    if (s->device->is_virtual || (is_known(s->port->state) && !has_link && !port_is_in_use(s))) {
        forget_errors(state);
        state->is_beyond = state->is_blamed = false;
        not_applicable(s);
        return;
    }
    judge_errors(s, state);
    judge_diagnoses(s, state);
    judge_readings(s, state);

    if (!has_link || state->is_beyond || state->is_blamed)
        return;
    if (fact_of(s, hca_port_module_info).sample)
        pass(s);
    else if (s->raised != STATUS_HEALTHY)
        not_applicable(s);
    else
        cannot_make(s, "a port's module cannot be read");
}

static void forget(void *data, struct names *forgotten)
{
    struct state *state = data;

    add_forgotten(forgotten, state->error.at != 0 || state->counted_at != 0, "module error", "module errors");
    forget_errors(state);
    state->is_beyond = state->is_blamed = false;
}

const struct check module_check = {
    .name = "module",
    .finds = "A module or cable that reported an error, or measures something beyond its own alarm limit",
    .advice = "Clean, reseat or replace the [cable](cables.md); for heat, check the airflow",
    .severity = STATUS_WARNING,
    .judge_port = judge_port,
    .evidence = {&hca_port_module_info, &hca_port_module_temperature_celsius, &hca_port_module_receive_power_watts,
                 &hca_port_diagnosis_info},
    .also_reads = {&fact_kernel_line, &hca_port_module_events_total},
    .settings_size = sizeof(struct settings),
    .keys = keys,
    .state_size = sizeof(struct state),
    .saved = saved,
    .forget = forget,
};
