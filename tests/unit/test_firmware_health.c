/* The check firmware_health, findings that quote the kernel log, and firmware that waits for a reset. */
#include "lib/node/devlink.h"
#include "lib/node/kernel_messages.h"
#include "lib/rdma/hardware.h"
#include "tests/unit/simulation.h"

#define CHECK "firmware_health"
#define ADDRESS "0000:1a:00.0"
#define CRASH_LINE "Fatal error 5 detected"

/* The node's series of that family and key, about the first adapter's function. */
static struct series *keyed(const char *name, int key)
{
    struct series wanted = find_family(name);

    FOREACH_N (series, SERIES(NODE), SERIES_COUNT(NODE))
        if (series->family == wanted.family && series->key == key)
            return series;
    wanted.key = key;
    wanted.labels[1] = ADDRESS;
    NODE->collectors |= COLLECTOR_BIT(wanted.collector);
    buffer_add(&NODE->series, &wanted, sizeof(wanted));
    return &SERIES(NODE)[SERIES_COUNT(NODE) - 1];
}

#define ERRORS(reporter) keyed("hca_device_firmware_errors_total", reporter)->value
#define CRASHES ERRORS(REPORTER_FW_FATAL)
#define IS_BROKEN keyed("firmware_is_broken", REPORTER_FW_FATAL)->value
#define DUMPED_AT keyed("firmware_dumped_at", REPORTER_FW_FATAL)->value
#define LINE_TIME(kind) keyed("kernel_line", kind)->value

static double lines_so_far;

static void log_line(enum kernel_message_kind kind, usec_t ago, const char *text)
{
    keyed("kernel_line", (int)kind)->labels[3] = text;
    LINE_TIME((int)kind) = (double)(sim.now - (instant)ago);
    keyed("kernel_line_number", (int)kind)->value = lines_so_far++;
}

static struct part *prepare_reporters(void)
{
    struct part *adapter = prepare("");

    ERRORS(REPORTER_FW) = 0;
    CRASHES = 0;
    IS_BROKEN = 0;
    return adapter;
}

static struct part *begin_reporters(void)
{
    struct part *adapter = prepare_reporters();

    restart();
    ASSERT_QUIET(MINUTE);
    ASSERT_STATUS(CHECK, "mlx5_0", STATUS_HEALTHY);
    ASSERT_STATUS(CHECK, "mlx5_1", ABSENT);
    return adapter;
}

static void reboot_afresh(void)
{
    FOREACH_N (series, SERIES(NODE), SERIES_COUNT(NODE))
        series->value = starts_with(series->family->name, "kernel_") ? NAN : 0;
    lines_so_far = 0;
    reboot(MINUTE);
}

START_TEST(a_crash_is_critical_for_the_window_through_a_new_device_a_reload_and_a_reboot)
{
    struct part *adapter = begin_reporters();

    name_device(adapter, "mlx5_0");
    CRASHES = 1;
    run(STEP);
    ASSERT_ONLY(CHECK, "mlx5_0", STATUS_CRITICAL);
    ASSERT_SAYS("had a firmware crash, which ends every job on it. Check the kernel log, and if");

    CRASHES = 0;
    run(HOUR);
    reboot_afresh();
    run(10 * HOUR + 50 * MINUTE);
    ASSERT_ONLY(CHECK, "mlx5_0", STATUS_CRITICAL);
    run(10 * MINUTE);
    ASSERT_VERDICT(STATUS_HEALTHY);
}

START_TEST(a_crash_from_before_the_start_counts_only_if_it_can_be_placed_in_the_window)
{
    static const struct {
        usec_t uptime, logged_ago, dumped_ago;
        double crashes;
        usec_t stands_for;
    } cases[] = {
        {LONG_UP, 0, 0, 1, 0},
        {LONG_UP, 13 * HOUR, 13 * HOUR, 1, 0},
        {LONG_UP, 11 * HOUR, 0, 1, HOUR},
        {LONG_UP, 0, 11 * HOUR, 1, HOUR},
        {LONG_UP, 11 * HOUR, 500 * HOUR, 2, HOUR},
        {LONG_UP, 0, 11 * HOUR, 2, 12 * HOUR},
        {LONG_UP, 11 * HOUR, 0, 0, HOUR}, /* the driver was reloaded since, or has no reporter */
        {3 * HOUR, 0, 0, 1, 12 * HOUR},
    };

    prepare_reporters();
    FOREACH (past, cases) {
        sim.saved.size = 0;
        sim.now = (instant)past->uptime;
        CRASHES = past->crashes;
        DUMPED_AT = past->dumped_ago ? (double)(sim.wall_clock - past->dumped_ago) : NAN;
        LINE_TIME(KERNEL_FIRMWARE_CRASH) = NAN;
        if (past->logged_ago)
            log_line(KERNEL_FIRMWARE_CRASH, past->logged_ago, CRASH_LINE);
        restart();
        if (past->stands_for) {
            run(past->stands_for - MINUTE);
            ASSERT_ONLY(CHECK, "mlx5_0", STATUS_CRITICAL);
            run(2 * MINUTE);
        }
        ASSERT_QUIET(MINUTE);
    }
}

START_TEST(a_crash_while_the_daemon_was_stopped_counts_and_so_does_one_after_a_reload)
{
    begin_reporters();
    CRASHES = 2;
    restart();
    ASSERT_ONLY(CHECK, "mlx5_0", STATUS_CRITICAL);
    clear("mlx5_0");
    ASSERT_QUIET(MINUTE);
    CRASHES = 1;
    ck_assert_int_eq(run(STEP), STATUS_CRITICAL);
}

START_TEST(what_was_cleared_is_not_found_again_by_a_restart_or_by_the_other_witness)
{
    begin_reporters();
    CRASHES = 1;
    run(MINUTE);
    clear(NULL);
    ck_assert(strstr(buffer_text(&sim.report), "mlx5_0: forgot a firmware crash."));
    log_line(KERNEL_FIRMWARE_CRASH, MINUTE, CRASH_LINE);
    ASSERT_QUIET(2 * MINUTE);

    /* A new reader dates the same line by the log's own clock. */
    LINE_TIME(KERNEL_FIRMWARE_CRASH) = (double)sim.now;
    restart();
    ASSERT_QUIET(MINUTE);

    reboot_afresh();
    run(MINUTE);
    log_line(KERNEL_FIRMWARE_CRASH, 0, CRASH_LINE);
    ck_assert_int_eq(run(STEP), STATUS_CRITICAL);
}

START_TEST(a_crash_that_was_not_recovered_cannot_be_cleared_and_explains_the_missing_device)
{
    struct part *adapter = begin_reporters();

    log_line(KERNEL_COMMAND_TIMEOUT, 13 * HOUR, "an old line");
    log_line(KERNEL_FIRMWARE_CRASH, 0, CRASH_LINE);
    log_line(KERNEL_RECOVERY_FAILED, 0, "health recovery failed");
    CRASHES = 1;
    IS_BROKEN = 1;
    adapter->absent = true;
    run(STEP);
    ASSERT_SAYS("has not been recovered");
    run(10 * MINUTE);
    ASSERT_SAYS("is gone");
    ASSERT_SAYS("the kernel logged \"" CRASH_LINE "\", then \"health recovery failed\". ");
    clear("mlx5_0");
    ASSERT_STATUS(CHECK, "mlx5_0", STATUS_CRITICAL);
}

START_TEST(each_lesser_fault_is_a_warning_for_the_window)
{
    static const struct {
        enum kernel_message_kind kind;
        const char *words;
    } cases[] = {
        {KERNEL_HEARTBEAT_LOST, "heartbeat"}, {KERNEL_COMMAND_TIMEOUT, "time out"}, {KERNEL_OVERHEATING, "too hot"}};

    begin_reporters();
    FOREACH (line, cases) {
        log_line(line->kind, 0, "the line");
        run(STEP);
        ASSERT_ONLY(CHECK, "mlx5_0", STATUS_WARNING);
        ASSERT_SAYS(line->words);
        ASSERT_SAYS("logged \"the line\"");
        clear(NULL);
    }
    log_line(KERNEL_MODULE_UNPLUGGED, 0, "no fault");
    ASSERT_QUIET(MINUTE);

    ERRORS(REPORTER_FW) = 1;
    run(12 * HOUR - MINUTE);
    ASSERT_ONLY(CHECK, "mlx5_0", STATUS_WARNING);
    ASSERT_SAYS("a syndrome");
    run(2 * MINUTE);
    ASSERT_VERDICT(STATUS_HEALTHY);
}

START_TEST(too_little_power_lasts_until_the_driver_says_otherwise_or_a_reboot)
{
    prepare_reporters();
    log_line(KERNEL_SLOT_POWER_ENOUGH, 900 * HOUR, "enough");
    log_line(KERNEL_SLOT_POWER_LOW, 800 * HOUR, "too little");
    restart();
    run(MINUTE);
    LINE_TIME(KERNEL_SLOT_POWER_LOW) = NAN;
    restart();
    ASSERT_ONLY(CHECK, "mlx5_0", STATUS_WARNING);
    log_line(KERNEL_SLOT_POWER_ENOUGH, 0, "enough");
    ASSERT_QUIET(MINUTE);

    log_line(KERNEL_SLOT_POWER_LOW, 0, "too little");
    ck_assert_int_eq(run(2 * MINUTE), STATUS_WARNING);
    reboot_afresh();
    ASSERT_QUIET(10 * MINUTE);
}

START_TEST(a_silence_excuses_only_what_happens_under_it)
{
    begin_reporters();
    silence("mlx5_0", NULL, HOUR);
    run(MINUTE);
    CRASHES = 1;
    log_line(KERNEL_FIRMWARE_CRASH, 0, CRASH_LINE);
    ASSERT_QUIET(2 * HOUR);

    CRASHES = 2;
    run(MINUTE);
    silence("mlx5_0", NULL, HOUR);
    CRASHES = 3;
    run(2 * HOUR);
    ASSERT_ONLY(CHECK, "mlx5_0", STATUS_CRITICAL);
}

START_TEST(a_witness_that_stops_answering_leaves_the_verdict_unknown)
{
    begin_reporters();
    keyed("firmware_unanswered", 0)->value = 1;
    run(STEP);
    ASSERT_VERDICT(STATUS_UNKNOWN);
    keyed("firmware_unanswered", 0)->value = NAN;
    VALUE(NODE, "kernel_log_unanswered") = 10 * SECOND;
    ASSERT_QUIET(STEP);
    VALUE(NODE, "kernel_log_unanswered") = 2 * MINUTE;
    run(STEP);
    ASSERT_VERDICT(STATUS_UNKNOWN);
}

START_TEST(a_front_end_function_is_not_judged)
{
    struct part *adapter = begin_reporters();

    VALUE(adapter, "hca_device_role_info") = 1;
    SERIES(adapter)[SERIES_COUNT(adapter) - 1].key = ROLE_FRONTEND;
    CRASHES = 1;
    ASSERT_QUIET(MINUTE);
}

START_TEST(flashed_firmware_is_a_note_and_the_advice_where_it_would_do)
{
    struct part *adapter = begin("");

    LABELLED(adapter, "firmware_pending", "stored", "28.40.1000") = 1;
    ASSERT_QUIET(MINUTE);
    ASSERT_SAYS("has firmware 28.40.1000 flashed");
    identify(adapter + 1, "0000:3b:00.0", "b", "28.40.1000");
    run(MINUTE);
    ASSERT_SAYS("a reset will do");
    identify(adapter + 1, "0000:3b:00.0", "b", "28.41.1000");
    run(MINUTE);
    ASSERT_SAYS("Install");
}

SUITE("firmware_health", a_crash_is_critical_for_the_window_through_a_new_device_a_reload_and_a_reboot,
      a_crash_from_before_the_start_counts_only_if_it_can_be_placed_in_the_window,
      a_crash_while_the_daemon_was_stopped_counts_and_so_does_one_after_a_reload,
      what_was_cleared_is_not_found_again_by_a_restart_or_by_the_other_witness,
      a_crash_that_was_not_recovered_cannot_be_cleared_and_explains_the_missing_device,
      each_lesser_fault_is_a_warning_for_the_window, too_little_power_lasts_until_the_driver_says_otherwise_or_a_reboot,
      a_silence_excuses_only_what_happens_under_it, a_witness_that_stops_answering_leaves_the_verdict_unknown,
      a_front_end_function_is_not_judged, flashed_firmware_is_a_note_and_the_advice_where_it_would_do)
