/* Crashes and complaints of an adapter's firmware, from devlink's counts and the driver's lines in the kernel log. */
#include "daemon/health/kernel_lines.h"
#include "lib/node/devlink.h"
#include "lib/rdma/hardware.h"

/* The log is a second witness, so a short gap in it, as in an upgrade, is no reason for doubt. */
#define LONGEST_GAP_IN_LOG MINUTE

USES_FAMILIES(hca_device_firmware_errors_total, fact_firmware_is_broken, fact_firmware_dumped_at,
              fact_firmware_unanswered, hca_device_kernel_messages_total, fact_kernel_log_unanswered,
              hca_device_role_info);

/* The first that stands is the one reported. Their places are saved. */
enum trouble { CRASH, HEARTBEAT, TIMEOUT, SYNDROME, HEAT, POWER, TROUBLES };

#define IF_IT_RECURS "if it happens again, update the firmware or replace the card"

static const struct trouble_kind {
    enum kernel_message_kind line;
    unsigned also_quoted;
    enum status severity;
    const char *seen, *advice, *forgotten;
} troubles[TROUBLES] = {
    [CRASH] = {KERNEL_FIRMWARE_CRASH, LINES(KERNEL_SYNDROME), STATUS_CRITICAL,
               "had a firmware crash, which ends every job on it", IF_IT_RECURS, "a firmware crash"},
    [HEARTBEAT] = {KERNEL_HEARTBEAT_LOST, LINES(KERNEL_SYNDROME), STATUS_WARNING,
                   "had firmware whose heartbeat stopped; it should never pause", IF_IT_RECURS, "missed heartbeats"},
    [TIMEOUT] = {KERNEL_COMMAND_TIMEOUT, 0, STATUS_WARNING,
                 "had a firmware command time out; they should take milliseconds", "reset the adapter when it is idle",
                 "a command timeout"},
    [SYNDROME] = {KERNEL_SYNDROME, 0, STATUS_WARNING,
                  "had a firmware error, a syndrome or missed heartbeats; there should be none", IF_IT_RECURS,
                  "a firmware error"},
    [HEAT] = {KERNEL_OVERHEATING, 0, STATUS_WARNING, "got too hot, by its firmware's own limit",
              "see to the fans and the airflow", "overheating"},
    [POWER] = {KERNEL_SLOT_POWER_LOW, 0, STATUS_WARNING,
               "gets too little power from its PCIe slot, and may shut a port down",
               "move the card to a slot with more, or connect its power cable", "too little slot power"},
};

struct settings {
    usec_t window;
};

/* No trail, which a new device would reset: the count is the PCI function's, and a crash makes the device anew. */
struct last_count {
    double errors;
    instant read_at;
};

struct state {
    struct incident incidents[TROUBLES];
    struct last_count counts[FIRMWARE_REPORTERS];
};

static const struct saved saved_count[] = {
    SAVE_NUMBER(struct last_count, errors),
    SAVE_TIME(struct last_count, read_at),
    {0},
};

static const struct saved saved[] = {
    SAVE_MEMBERS(struct state, incidents, struct incident, saved_incident),
    SAVE_MEMBERS(struct state, counts, struct last_count, saved_count),
    {0},
};

static const struct check_key keys[] = {
    {"window", offsetof(struct settings, window), value_window, "12h", "How long a crash or an error counts"},
    {0},
};

static usec_t window_of(const struct subject *s)
{
    return ((const struct settings *)s->settings)->window;
}

/* 0 without a dump, and with one that a step of the wall clock has put in the future. */
static instant find_dump(const struct subject *s, enum firmware_reporter reporter)
{
    double age = (double)s->moment->wall_clock - function_fact(s, fact_firmware_dumped_at, (int)reporter).value;

    return age >= 0 && age < (double)s->now ? s->now - (instant)age : 0;
}

/*
 * A rise came after the last reading, or after the boot. The log and devlink's dump may narrow that down. One that may
 * be older than the window does not count.
 */
static void take_rise(const struct subject *s, enum firmware_reporter reporter, instant last_read, double errors)
{
    bool is_crash = function_fact(s, fact_firmware_is_broken, (int)reporter).sample;
    enum trouble trouble = is_crash ? CRASH : SYNDROME;
    instant logged = last_kernel_line(s, troubles[trouble].line).at, dumped = find_dump(s, reporter);
    instant after = MAX(MAX(last_read, 1), MAX(logged, dumped)), at = s->now;

    /* The dump is of the first error, and the line of the last, but only a crash always has a line. */
    if (logged > last_read && (is_crash || errors == 1))
        at = logged;
    else if (dumped > last_read && errors == 1)
        at = dumped;
    if (is_within(after, s->now, window_of(s)))
        take_incident(s, &((struct state *)s->state)->incidents[trouble], after, at);
}

static void follow_reporter(const struct subject *s, enum firmware_reporter reporter)
{
    struct last_count *last = &((struct state *)s->state)->counts[reporter];
    struct fact errors = function_fact(s, hca_device_firmware_errors_total, (int)reporter);

    if (!errors.sample)
        return;
    pass(s);
    if (function_fact(s, fact_firmware_is_broken, (int)reporter).value > 0)
        fault(s, "has firmware that crashed, and has not been recovered. %s",
              KERNEL_ADVICE(s, LINES_OF_FAILURE, last_kernel_line(s, KERNEL_FIRMWARE_CRASH).at,
                            "reload the driver or reboot"));

    /* The count starts at 0 in each boot, and when the driver is loaded again. */
    bool is_same_run = last->read_at > 0 && errors.value >= last->errors;
    if (errors.value > (is_same_run ? last->errors : 0))
        take_rise(s, reporter, MAX(last->read_at, 0), errors.value);
    if (!is_same_run || errors.value != last->errors)
        save_state(s, SAVE_NOW);
    *last = (struct last_count){errors.value, errors.read_at};
}

/* Too little power is a state. It lasts until the driver says otherwise, or the next boot. */
static bool stands(const struct subject *s, enum trouble trouble, instant at)
{
    if (trouble != POWER)
        return is_within(at, s->now, window_of(s));

    struct incident *power = &((struct state *)s->state)->incidents[POWER];
    if (at != 0 && (at < 0 || last_kernel_line(s, KERNEL_SLOT_POWER_ENOUGH).number > power->line_number)) {
        power->at = 0;
        save_state(s, SAVE_SOON);
    }
    return power->at != 0;
}

static void judge_device(const struct subject *s)
{
    struct state *state = s->state;
    struct fact gap_in_log = fact_of(s, fact_kernel_log_unanswered);

    not_applicable(s);
    /* The host takes a front-end function away whenever it likes, which can look like a crash from inside. */
    if (fact_of(s, hca_device_role_info).key == ROLE_FRONTEND)
        return;

    for (enum firmware_reporter reporter = 0; reporter < FIRMWARE_REPORTERS; reporter++)
        follow_reporter(s, reporter);
    for (enum trouble trouble = 0; trouble < TROUBLES; trouble++) {
        const struct trouble_kind *kind = &troubles[trouble];
        struct incident *incident = &state->incidents[trouble];

        follow_kernel_line(s, incident, kind->line);
        if (stands(s, trouble, incident->at))
            fault_as(s, kind->severity, "%s. %s To forget it, %s.", kind->seen,
                     KERNEL_ADVICE(s, LINES(kind->line) | kind->also_quoted, incident->at, kind->advice), RUN_CLEAR(s));
    }

    if (function_fact(s, hca_device_kernel_messages_total, KERNEL_PCIE_ERROR).sample)
        pass(s);
    if (s->device && function_fact(s, fact_firmware_unanswered, 0).sample)
        unknown(s, CAUSE_BLIND, "does not tell its firmware's health, as during a recovery or a driver load.");
    else if (s->record->pci_address && gap_in_log.sample && gap_in_log.value > (double)LONGEST_GAP_IN_LOG)
        unknown(s, CAUSE_BLIND, "has lost the kernel log: hca_exporter_umad does not answer.");
}

static void forget(void *data, struct names *forgotten)
{
    struct state *state = data;

    for (enum trouble trouble = 0; trouble < TROUBLES; trouble++) {
        if (state->incidents[trouble].at != 0)
            (void)names_add(forgotten, troubles[trouble].forgotten);
        state->incidents[trouble].at = 0;
    }
}

const struct check firmware_health_check = {
    .name = "firmware_health",
    .finds = "A firmware crash within the last 12 h, even one that was recovered. A syndrome, missed heartbeats, a "
             "command timeout, overheating or too little slot power",
    .advice = "See [firmware](firmware.md). After a repair, `clear`",
    .severity = STATUS_CRITICAL,
    .severities = "critical; warning",
    .wait = WAIT_NONE,
    .judge_device = judge_device,
    .judge_absent_device = judge_device,
    .evidence = {&hca_device_firmware_errors_total},
    .also_reads = {&fact_kernel_line, &hca_device_role_info},
    .settings_size = sizeof(struct settings),
    .keys = keys,
    .state_size = sizeof(struct state),
    .saved = saved,
    .forget = forget,
};
