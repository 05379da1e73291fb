/* What keeps a finding, what ends it, and what an operator can do about it. */
#include "tests/unit/simulation.h"

#define DOWNED "hca_port_link_downed_total"
#define SYMBOLS "hca_port_symbol_errors_total"
#define PAUSED(part) LABELLED(part, "hca_port_pause_received_seconds_total", "priority", "3")
#define SERVICE(unit, state) LABELLED(NODE, "hca_service_state", "unit", unit, "state", state)

static void assert_stays(enum status status, usec_t duration)
{
    for (usec_t passed = 0; passed <= duration; passed += STEP) {
        ASSERT_VERDICT(status);
        run(STEP);
    }
}

static void lose_survey(struct part *part)
{
    VALUE(part, "hca_port_enabled_lanes") = VALUE(part, "hca_port_enabled_rate_bytes_per_second") = NAN;
}

static void reload(struct part *part)
{
    name_device(part, part->name);
    part->absent = false;
}

START_TEST(errors_stay_critical_through_restarts_until_their_window_is_over)
{
    VALUE(begin(""), SYMBOLS) += 5000;
    run(STEP);
    ASSERT_VERDICT(STATUS_UNKNOWN);
    restart();
    ASSERT_VERDICT(STATUS_UNKNOWN);
    run(MINUTE);
    for (int minute = 1; minute < 11; minute++) {
        restart();
        assert_stays(STATUS_CRITICAL, MINUTE - STEP);
    }
    restart_as(true);
    ASSERT_ONLY("link_errors", "mlx5_0:1", STATUS_CRITICAL);
    restart();
    run(2 * MINUTE);
    ASSERT_VERDICT(STATUS_HEALTHY);
}

START_TEST(a_trickle_keeps_errors_critical)
{
    struct part *first = begin("");

    VALUE(first, SYMBOLS) += 5000;
    run(10 * MINUTE);
    VALUE(first, SYMBOLS)++;
    assert_stays(STATUS_CRITICAL, 11 * MINUTE);
    run(2 * MINUTE);
    ASSERT_VERDICT(STATUS_HEALTHY);
}

START_TEST(pauses_and_probe_results_stand_until_they_are_measured_again)
{
    struct part *first = begin("");

    make_ethernet(first);
    VALUE(first + 1, "hca_probe_ceiling_bytes_per_second") = 400 * GIGABITS;
    VALUE(first + 1, "hca_probe_bandwidth_bytes_per_second") = 100 * GIGABITS;
    for (int i = 0; i < 40; i++) {
        PAUSED(first) += 4;
        VALUE(first + 1, "hca_probe_timestamp_seconds")++;
        run(STEP);
    }
    VALUE(first + 1, "hca_probe_bandwidth_bytes_per_second") = NAN;
    restart();
    run(45 * SECOND);
    ck_assert_uint_eq(RAISED_COUNT, 2);
    run(HOUR);
    ASSERT_ONLY("loopback_bandwidth", "mlx5_1:1", STATUS_WARNING);
    ASSERT_SAYS("That was its last reading.");
    VALUE(first + 1, "hca_probe_bandwidth_bytes_per_second") = 390 * GIGABITS;
    VALUE(first + 1, "hca_probe_timestamp_seconds")++;
    ASSERT_QUIET(STEP);
}

START_TEST(a_slow_link_is_never_healthy_for_want_of_its_survey)
{
    struct part *first = begin("");

    set_link(first, "SDR", 4);
    run(MINUTE);
    lose_survey(first);
    VALUE(first, "port_survey_awaited") = 1;
    restart();
    assert_stays(STATUS_WARNING, MINUTE);
    VALUE(first, "port_survey_awaited") = NAN;
    assert_stays(STATUS_WARNING, HOUR);
    set_link(first, "NDR", 4);
    ASSERT_QUIET(STEP);

    VALUE(first, "port_survey_awaited") = 1;
    run(STEP);
    ASSERT_VERDICT(STATUS_UNKNOWN);
}

START_TEST(a_finding_ends_with_the_rule_that_made_it)
{
    lose_survey(begin("expect: {ports: [{device: mlx5_0, rate: 800G}, {device: mlx5_9, state: active}]}"));
    run(MINUTE);
    ck_assert_uint_eq(RAISED_COUNT, 2);
    configure("");
    restart();
    ASSERT_QUIET(STEP);
}

START_TEST(what_happens_while_the_daemon_is_stopped_counts_within_one_boot)
{
    struct part *first = begin("");

    sim.now += (instant)(10 * MINUTE);
    VALUE(first, DOWNED) += 2;
    VALUE(first + 1, SYMBOLS) += 5000;
    restart_as(true);
    ck_assert_uint_eq(RAISED_COUNT, 2);
    restart();
    ASSERT_VERDICT(STATUS_UNKNOWN);
    run(MINUTE);
    ASSERT_STATUS("link_flap", "mlx5_0:1", STATUS_WARNING);
    ASSERT_STATUS("link_errors", "mlx5_1:1", STATUS_CRITICAL);

    /* A week's trickle is not one window's. */
    clear(NULL);
    sim.now += (instant)(168 * HOUR);
    VALUE(first + 1, SYMBOLS) += 500;
    restart();
    ASSERT_QUIET(HOUR);
}

START_TEST(a_driver_that_was_reloaded_meanwhile_made_no_flap)
{
    struct part *first = prepare("");

    VALUE(first, "device_serial") = 7;
    restart();
    run(MINUTE);
    VALUE(first, "device_serial") = 8;
    VALUE(first, DOWNED)++;
    VALUE(first, SYMBOLS) += 5000;
    restart();
    ASSERT_QUIET(HOUR);
}

START_TEST(a_grace_period_excuses_a_bounce_and_not_six)
{
    struct part *first = begin("");

    reboot(MINUTE);
    for (int drops = 1; drops <= 6; drops++) {
        VALUE(first, DOWNED)++;
        run(10 * SECOND);
        if (drops <= 3)
            ASSERT_VERDICT(STATUS_HEALTHY);
    }
    run(30 * SECOND);
    ASSERT_ONLY("link_flap", "mlx5_0:1", STATUS_WARNING);
    ASSERT_SAYS("(6 link drops)");
}

START_TEST(a_warning_does_not_hide_the_flap_that_may_make_it_critical)
{
    struct part *first = begin("");

    for (int flaps = 1; flaps <= 3; flaps++) {
        VALUE(first, DOWNED)++;
        run(2 * STEP);
        ck_assert_int_eq(sim.health.verdict.doubt != NULL, flaps != 2);
        run(10 * MINUTE);
        ASSERT_ONLY("link_flap", "mlx5_0:1", flaps == 3 ? STATUS_CRITICAL : STATUS_WARNING);
        ck_assert_ptr_null(sim.health.verdict.doubt);
    }
}

START_TEST(an_adapter_may_not_keep_vanishing_unless_its_whole_driver_does)
{
    struct part *first = begin("");

    for (size_t count = 2; count >= 1; count--)
        for (int time = 1; time <= 3; time++) {
            FOREACH_N (part, first, count)
                part->absent = true;
            run(2 * STEP);
            FOREACH_N (part, first, count)
                reload(part);
            run(10 * MINUTE);
            ASSERT_VERDICT(count == 1 && time == 3 ? STATUS_WARNING : STATUS_HEALTHY);
        }
    restart();
    ASSERT_SAYS("mlx5_0 vanished and came back 3 times");
    clear("mlx5_0");
    ASSERT_QUIET(MINUTE);
}

START_TEST(a_stuck_openibd_is_a_finding_and_renews_no_grace_for_ever)
{
    struct part *first = begin("");

    SERVICE("openibd.service", "activating") = 1;
    ASSERT_PENDING(5 * MINUTE);
    run(MINUTE);
    ASSERT_ONLY("driver", "", STATUS_WARNING);
    run(10 * MINUTE);
    VALUE(first, DOWNED)++;
    run(MINUTE);
    ASSERT_STATUS("link_flap", "mlx5_0:1", STATUS_WARNING);
}

START_TEST(at_boot_only_what_is_on_the_bus_is_waited_for)
{
    struct part *first = begin("");

    VALUE(NODE, "pci_bus_listed") = 1;
    LABELLED(NODE, "pci_function", "pci_address", "0000:3b:00.0") = 1;
    first[0].absent = first[1].absent = true;
    reboot(MINUTE);
    ASSERT_PENDING(25 * SECOND);
    run(STEP);
    ASSERT_ONLY("device_present", "mlx5_0", STATUS_CRITICAL);
    run(4 * MINUTE);
    ASSERT_STATUS("device_present", "mlx5_1", ABSENT);
}

START_TEST(devices_that_cannot_be_listed_are_neither_gone_nor_sound)
{
    struct part *first = begin("expect: {devices: 2}");

    sim.listing_error = -EACCES;
    first[0].absent = first[1].absent = true;
    restart();
    ck_assert_int_eq(run(HOUR), STATUS_HEALTHY);
    ASSERT_VERDICT(STATUS_UNKNOWN);
    ASSERT_SAYS("cannot be listed");
}

START_TEST(a_refused_history_is_made_up_for_port_by_port)
{
    struct part *first = prepare("");

    set_down(first);
    set_down(first + 1);
    restart();
    sim.health.history.was_refused = true;
    history_changed(&sim.health.history, SAVE_NOW);
    run(STEP);
    restart();
    assert_stays(STATUS_UNKNOWN, HOUR);
    set_link(first, "NDR", 4);
    assert_stays(STATUS_UNKNOWN, MINUTE);
    retire("mlx5_1:1");
    ASSERT_QUIET(MINUTE);
    ck_assert(!sim.health.history.was_refused);
}

START_TEST(a_retraining_excuses_errors_that_are_read_later)
{
    static const char blocks[] = "hca_port_fec_uncorrectable_blocks_total";
    struct part *first = prepare("");

    set_capability(first, "EDR", "EDR", 4);
    set_link(first, "EDR", 4);
    make_slow(first, "link_errors", MINUTE);
    VALUE(first, blocks) = VALUE(first, "hca_port_link_error_recoveries_total") = 0;
    restart();
    for (usec_t phase = 0; phase < MINUTE; phase += STEP) {
        VALUE(first, "hca_port_link_error_recoveries_total")++;
        VALUE(first, blocks) += 5000;
        ASSERT_QUIET(15 * MINUTE + STEP);
    }
    VALUE(first, blocks) += 5000;
    ck_assert_int_ge(run(2 * MINUTE), STATUS_WARNING);
}

START_TEST(a_rare_reading_is_made_again_before_it_is_blamed)
{
    struct part *first = prepare("");

    make_slow(first, "pcie", 2 * MINUTE);
    set_pcie(first, 126, 504);
    restart();
    set_pcie(first, 504, 504);
    ASSERT_PENDING(25 * SECOND);
    ASSERT_QUIET(STEP);

    set_pcie(first, 126, 504);
    run(90 * SECOND - STEP);
    ASSERT_HELD_THEN_RAISED("pcie_link", "mlx5_0", STATUS_WARNING);
}

START_TEST(clear_says_what_it_forgot)
{
    struct part *first = begin("");

    VALUE(first, DOWNED)++;
    run(MINUTE);
    VALUE(first, SYMBOLS) += 5000;
    run(MINUTE);
    clear("mlx5_0/1");
    ck_assert_str_eq(buffer_text(&sim.report),
                     "Cleared the history of mlx5_0/1.\nmlx5_0:1: forgot 1 flap, 5000 symbol errors.\n");
    ASSERT_VERDICT(STATUS_HEALTHY);
}

START_TEST(severities_and_latches_follow_the_configuration)
{
    struct part *first = begin("severities: {link_speed: critical, port_state: warning}\nlatch: [link_speed]");

    set_link(first, "HDR", 4);
    ASSERT_HELD_THEN_RAISED("link_speed", "mlx5_0:1", STATUS_CRITICAL);
    clear("mlx5_0");
    ASSERT_VERDICT(STATUS_CRITICAL);
    set_link(first, "NDR", 4);
    reboot(MINUTE);
    assert_stays(STATUS_CRITICAL, HOUR);
    ASSERT_SAYS("is latched until you run 'hca_exporter clear mlx5_0:1'.");
    clear("mlx5_0");
    ASSERT_VERDICT(STATUS_HEALTHY);
    set_down(first);
    ASSERT_HELD_THEN_RAISED("port_state", "mlx5_0:1", STATUS_WARNING);
}

START_TEST(what_happens_under_a_silence_is_shown_and_not_counted)
{
    struct part *first = begin("expect: {active_ports: 2}\nlatch: port_state");

    silence("mlx5_0:1", NULL, 2 * HOUR);
    for (int i = 0; i < 4; i++) {
        set_down(first);
        VALUE(first, DOWNED)++;
        ASSERT_QUIET(10 * MINUTE);
        set_link(first, "NDR", 4);
        ASSERT_QUIET(MINUTE);
        VALUE(first, SYMBOLS) += 5000;
        ASSERT_QUIET(MINUTE);
    }
    ck_assert_int_eq(FINDINGS[0].standing, STANDING_SILENCED);
    ASSERT_SAYS("flapped 4 times");

    /* The daemon is stopped until after its end. */
    VALUE(first, DOWNED)++;
    sim.now += (instant)(2 * HOUR);
    restart();
    ASSERT_QUIET(HOUR);
    VALUE(first, DOWNED)++;
    ASSERT_HELD_THEN_RAISED("link_flap", "mlx5_0:1", STATUS_WARNING);
}

START_TEST(a_silence_ends_and_takes_no_earlier_finding_with_it)
{
    struct part *first = begin("");

    VALUE(first, DOWNED)++;
    run(MINUTE);
    silence(NULL, "LINK_FLAP", HOUR);
    reboot(30 * MINUTE);
    ASSERT_QUIET(28 * MINUTE);
    run(2 * MINUTE);
    ASSERT_ONLY("link_flap", "mlx5_0:1", STATUS_WARNING);
    silence("mlx5_0", NULL, HOUR);
    ASSERT_VERDICT(STATUS_HEALTHY);
    silence(NULL, NULL, 0);
    ASSERT_VERDICT(STATUS_WARNING);

    sim.wall_clock = 1798761600 * SECOND - HOUR;
    configure("silences: [{until: 2027-01-01T00:00Z}]");
    ASSERT_QUIET(HOUR - STEP);
    run(STEP);
    ASSERT_VERDICT(STATUS_WARNING);
}

/* Each leaves its adapter faulty for as long as it is called in every poll. */
static void cause_fault(struct part *part, uint64_t kind, bool begins)
{
    if (kind == 0)
        set_down(part);
    if (kind == 1)
        set_link(part, "EDR", 4);
    if (kind == 2)
        VALUE(part, SYMBOLS) += 5000;
    if (kind == 3)
        VALUE(part, DOWNED) += begins;
    if (kind == 4)
        LABELLED(part, "hca_device_temperature_celsius", "sensor", "asic") = 104;
    if (kind == 5)
        LABELLED(part, "hca_pcie_errors_total", "severity", "fatal") += begins;
    if (kind == 6)
        set_pcie(part, 63, 504);
    if (kind == 7)
        SERVICE("openibd.service", "failed") = 1;
}

#define FAULT_KINDS 8

static void equip(struct part *part)
{
    set_link(part, "NDR", 4);
    LABELLED(part, "hca_device_temperature_celsius", "sensor", "asic") = 50;
    LABELLED(part, "hca_device_temperature_critical_celsius", "sensor", "asic") = 105;
    LABELLED(part, "hca_pcie_errors_total", "severity", "fatal") += 0;
    set_pcie(part, 504, 504);
    LABELLED(NODE, "hca_driver_info", "stack", "inbox") = 1;
    SERVICE("slurmd.service", "inactive") = 1;
    SERVICE("openibd.service", "failed") = NAN;
}

static void regain_evidence(void)
{
    sim.listing_error = 0;
    NODE->losing = NODE->stale = 0;
    FOREACH_N (part, sim.parts, sim.count)
        part->losing = part->stale = part->hangs = part->fails = 0;
}

/* With `may_break`, also in ways that are faults themselves. */
static void lose_evidence(bool may_break)
{
    struct part *part = random_below(5) == 0 ? NODE : &sim.parts[random_below(2)];
    uint64_t way = random_below(may_break ? 6 : 4);
    /* Without identities, or with no state at all, a device is at fault. */
    collector_set spared = COLLECTOR_NAMED("device") | (may_break ? 0 : COLLECTOR_NAMED("port"));

    if (way == 0)
        restart();
    if (way == 1)
        part->stale = true;
    if (way == 2)
        part->losing |= random_below(UINT64_MAX) & ~spared;
    if (way == 3)
        sim.listing_error = -EMFILE;
    if (way == 4 && part != NODE)
        part->hangs = true;
    if (way == 5 && part != NODE)
        part->fails = true;
}

static void start_over(void)
{
    regain_evidence();
    equip(sim.parts);
    equip(sim.parts + 1);
    sim.saved.size = 0;
    restart();
    ASSERT_QUIET(MINUTE);
}

START_TEST(losing_evidence_never_improves_the_verdict)
{
    prepare("");
    for (int trial = 0; trial < 150; trial++) {
        struct part *part = &sim.parts[random_below(2)];
        uint64_t kind = random_below(FAULT_KINDS), quiet_polls = random_below(12);

        start_over();
        for (uint64_t poll = 0; poll < 40; poll++) {
            enum status before = VERDICT;

            if (poll > quiet_polls && random_below(3) == 0)
                lose_evidence(true);
            ck_assert_msg(worse_status(before, VERDICT) == VERDICT, "fault %ju: a restart made it %s", (uintmax_t)kind,
                          status_name(VERDICT));
            cause_fault(part, kind, poll == 0);
            run(STEP);
            ck_assert_msg(VERDICT != STATUS_HEALTHY && worse_status(before, VERDICT) == VERDICT,
                          "fault %ju, poll %ju: from %s to %s", (uintmax_t)kind, (uintmax_t)poll, status_name(before),
                          status_name(VERDICT));
        }
    }
}

START_TEST(a_sound_node_gets_no_finding_whatever_is_lost)
{
    prepare("expect: {devices: 2, active_ports: 2}");
    start_over();
    for (int event = 0; event < 600; event++) {
        uint64_t kind = random_below(8);

        if (kind == 0) {
            regain_evidence();
            ASSERT_QUIET(STEP);
        } else if (kind == 1) {
            reboot(random_below(HOUR));
        } else {
            lose_evidence(false);
        }
        ck_assert_msg(run(random_below(3 * MINUTE)) == STATUS_HEALTHY, "%s", first_message());
    }
}

SUITE("verdict", errors_stay_critical_through_restarts_until_their_window_is_over, a_trickle_keeps_errors_critical,
      pauses_and_probe_results_stand_until_they_are_measured_again, a_slow_link_is_never_healthy_for_want_of_its_survey,
      a_finding_ends_with_the_rule_that_made_it, what_happens_while_the_daemon_is_stopped_counts_within_one_boot,
      a_driver_that_was_reloaded_meanwhile_made_no_flap, a_grace_period_excuses_a_bounce_and_not_six,
      a_warning_does_not_hide_the_flap_that_may_make_it_critical,
      an_adapter_may_not_keep_vanishing_unless_its_whole_driver_does,
      a_stuck_openibd_is_a_finding_and_renews_no_grace_for_ever, at_boot_only_what_is_on_the_bus_is_waited_for,
      devices_that_cannot_be_listed_are_neither_gone_nor_sound, a_refused_history_is_made_up_for_port_by_port,
      a_retraining_excuses_errors_that_are_read_later, a_rare_reading_is_made_again_before_it_is_blamed,
      clear_says_what_it_forgot, severities_and_latches_follow_the_configuration,
      what_happens_under_a_silence_is_shown_and_not_counted, a_silence_ends_and_takes_no_earlier_finding_with_it,
      losing_evidence_never_improves_the_verdict, a_sound_node_gets_no_finding_whatever_is_lost)
