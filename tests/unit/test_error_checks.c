#include "tests/unit/simulation.h"

#define DOWNED "hca_port_link_downed_total"
#define SYMBOLS "hca_port_symbol_errors_total"

START_TEST(flaps_warn_at_one_and_are_critical_at_three)
{
    struct part *first = begin("");

    VALUE(first, DOWNED) += 3;
    ASSERT_HELD_THEN_RAISED("link_flap", "mlx5_0:1", STATUS_WARNING);
    ASSERT_SAYS("flapped 1 time in 12 h (3 link drops)");
    VALUE(first, DOWNED)++;
    ck_assert_int_eq(run(HOUR), STATUS_WARNING);
    ASSERT_SAYS("flapped 1 time in 12 h (4 link drops)");
    VALUE(first, DOWNED)++;
    ck_assert_int_eq(run(HOUR), STATUS_WARNING);
    VALUE(first, DOWNED)++;
    run(9 * HOUR + 59 * MINUTE);
    ASSERT_ONLY("link_flap", "mlx5_0:1", STATUS_CRITICAL);
    /* The oldest passes its 12 h, and then the second. */
    run(2 * HOUR);
    ASSERT_ONLY("link_flap", "mlx5_0:1", STATUS_CRITICAL);
    ASSERT_SAYS("It stays critical until 12 h pass without another.");
    restart();
    ASSERT_ONLY("link_flap", "mlx5_0:1", STATUS_CRITICAL);
    run(2 * MINUTE);
    ASSERT_VERDICT(STATUS_HEALTHY);
}

START_TEST(a_link_that_dies_in_the_middle_of_a_poll_has_not_flapped)
{
    struct part *first = begin("hold: 0");

    VALUE(first, DOWNED)++;
    run(STEP);
    set_down(first);
    run(MINUTE);
    ASSERT_ONLY("port_state", "mlx5_0:1", STATUS_CRITICAL);
}

START_TEST(endless_flapping_is_not_one_burst)
{
    struct part *first = begin("");

    for (int i = 0; i < 1000; i++) {
        VALUE(first, DOWNED)++;
        run(STEP);
        if (i > 30)
            ASSERT_ONLY("link_flap", "mlx5_0:1", STATUS_CRITICAL);
    }
    restart();
    ASSERT_ONLY("link_flap", "mlx5_0:1", STATUS_CRITICAL);
    clear("mlx5_0:1");
    ASSERT_QUIET(HOUR);
    VALUE(first, DOWNED)++;
    ASSERT_HELD_THEN_RAISED("link_flap", "mlx5_0:1", STATUS_WARNING);
}

START_TEST(ethernet_flaps_are_carrier_losses)
{
    struct part *first = prepare("");

    make_ethernet(first);
    restart();
    VALUE(first, "hca_port_carrier_losses_total")++;
    VALUE(first, DOWNED)++;
    ASSERT_HELD_THEN_RAISED("link_flap", "mlx5_0:1", STATUS_WARNING);
    ASSERT_SAYS("dropped its link once");
    ck_assert(!strstr(first_message(), "replace"));
}

START_TEST(carrier_that_a_driver_drops_to_reconfigure_is_no_flap)
{
    static const char physical[] = "hca_port_ethernet_link_downs_total";
    struct part *first = prepare("");

    make_ethernet(first);
    make_slow(first, "ethtool", MINUTE);
    VALUE(first, physical) = 1;
    restart();
    run(2 * MINUTE);
    /* At every phase of the slow collector, and with a real drop at every distance into the burst. */
    for (usec_t gap = 0; gap < MINUTE; gap += STEP)
        for (usec_t phase = 0; phase < MINUTE; phase += STEP) {
            VALUE(first, "hca_port_carrier_losses_total")++;
            ASSERT_QUIET(3 * MINUTE);
            VALUE(first, "hca_port_carrier_losses_total")++;
            run(gap);
            VALUE(first, "hca_port_carrier_losses_total")++;
            VALUE(first, physical)++;
            run(3 * MINUTE - gap + STEP);
            ASSERT_ONLY("link_flap", "mlx5_0:1", STATUS_WARNING);
            ck_assert(strstr(first_message(), "flapped 1 time") || strstr(first_message(), "dropped its link once"));
            clear("mlx5_0:1");
        }
}

START_TEST(a_dead_member_is_no_flap_and_hides_none_of_the_other)
{
    struct part *first = prepare("");

    make_ethernet(first);
    LABELLED(first, "hca_port_bond_member_up", "bond", "bond0", "member", "eth0") = 1;
    LABELLED(first, "hca_port_bond_member_up", "bond", "bond0", "member", "eth1") = 1;
    restart();
    LABELLED(first, "hca_port_bond_member_up", "bond", "bond0", "member", "eth1") = 0;
    VALUE(first, "hca_port_carrier_losses_total")++;
    run(HOUR);
    ASSERT_ONLY("bond_members", "mlx5_0:1", STATUS_WARNING);
    for (int flaps = 1; flaps <= 3; flaps++) {
        VALUE(first, "hca_port_carrier_losses_total")++;
        run(2 * MINUTE);
        ASSERT_STATUS("link_flap", "mlx5_0:1", flaps < 3 ? STATUS_WARNING : STATUS_CRITICAL);
    }
    LABELLED(first, "hca_port_bond_member_up", "bond", "bond0", "member", "eth1") = 1;
    run(MINUTE);
    restart();
    ASSERT_SAYS("flapped 3 times");
    ASSERT_SAYS("then run 'hca_exporter clear mlx5_0:1'.");
}

static void assert_never_healthy_once(void (*worsen)(struct part *part))
{
    struct part *first = begin("");

    VALUE(first, SYMBOLS) += 20000;
    run(MINUTE);
    ASSERT_ONLY("link_errors", "mlx5_0:1", STATUS_CRITICAL);
    worsen(first);
    for (usec_t passed = 0; passed < 10 * MINUTE; passed += STEP) {
        run(STEP);
        ck_assert_msg(VERDICT >= STATUS_CRITICAL, "%s", status_name(VERDICT));
    }
    ASSERT_VERDICT(STATUS_CRITICAL);
}

static void remove_adapter(struct part *part)
{
    part->absent = true;
}

START_TEST(a_bad_link_that_dies_never_looks_healthy)
{
    assert_never_healthy_once(set_down);
}

START_TEST(a_bad_link_whose_adapter_goes_never_looks_healthy)
{
    assert_never_healthy_once(remove_adapter);
}

START_TEST(endless_recoveries_excuse_no_errors)
{
    struct part *first = prepare("");

    VALUE(first, "hca_port_link_error_recoveries_total") = 0;
    restart();
    for (int recoveries = 1; recoveries <= 15; recoveries++) {
        VALUE(first, "hca_port_link_error_recoveries_total")++;
        VALUE(first, SYMBOLS) += 3000;
        ck_assert(run(2 * STEP) < STATUS_CRITICAL || recoveries > 10);
    }
    ASSERT_ONLY("link_errors", "mlx5_0:1", STATUS_CRITICAL);
}

START_TEST(without_a_counter_the_polls_see_flaps)
{
    struct part *first = begin("");

    VALUE(first, DOWNED) = NAN;
    set_down(first);
    run(STEP);
    set_link(first, "NDR", 4);
    VALUE(first, DOWNED) = 8;
    run(MINUTE);
    ASSERT_SAYS("dropped its link once");
}

START_TEST(old_counts_and_cleared_counters_are_no_flaps)
{
    struct part *first = begin("");

    VALUE(first, DOWNED) = 0;
    VALUE(first, SYMBOLS) = 0;
    ASSERT_QUIET(HOUR);
    VALUE(first, DOWNED) = 200;
    VALUE(first, SYMBOLS) = 60000;
    reboot(MINUTE);
    ASSERT_QUIET(HOUR);
}

START_TEST(flaps_age_truly_whatever_the_wall_clock_does)
{
    static const int64_t steps[] = {0, 1000 * (int64_t)HOUR, -1000 * (int64_t)HOUR};
    struct part *first = begin("");

    FOREACH (step, steps) {
        VALUE(first, DOWNED)++;
        run(HOUR);
        sim.wall_clock += (usec_t)*step;
        restart();
        run(10 * HOUR + 59 * MINUTE);
        ASSERT_ONLY("link_flap", "mlx5_0:1", STATUS_WARNING);
        run(2 * MINUTE);
        ASSERT_VERDICT(STATUS_HEALTHY);
    }
}

START_TEST(flaps_outlive_a_reboot_but_not_their_window)
{
    struct part *first = begin("");

    VALUE(first, DOWNED)++;
    run(MINUTE);
    reboot(11 * HOUR);
    ASSERT_ONLY("link_flap", "mlx5_0:1", STATUS_WARNING);
    reboot(HOUR);
    ASSERT_QUIET(HOUR);

    /* A clock that comes up in the past must not keep a flap for years. */
    VALUE(first, DOWNED)++;
    run(MINUTE);
    sim.wall_clock = 0;
    reboot(0);
    ASSERT_ONLY("link_flap", "mlx5_0:1", STATUS_WARNING);
    run(12 * HOUR);
    ASSERT_VERDICT(STATUS_HEALTHY);
}

START_TEST(errors_are_weighed_against_the_bits_carried)
{
    /* 12 minutes of NDR are 2.88e14 bits, and of QDR 2.304e13. */
    static const struct {
        const char *family, *speed;
        double errors;
        enum status status;
    } cases[] = {
        {SYMBOLS, "QDR", 2, STATUS_HEALTHY},
        {SYMBOLS, "QDR", 3, STATUS_WARNING},
        {SYMBOLS, "QDR", 23, STATUS_WARNING},
        {SYMBOLS, "QDR", 24, STATUS_CRITICAL},
        {SYMBOLS, "NDR", 3, STATUS_WARNING},
        {SYMBOLS, "NDR", 287, STATUS_WARNING},
        {SYMBOLS, "NDR", 289, STATUS_CRITICAL},
        {SYMBOLS, "XDR", 5, STATUS_HEALTHY},
        {SYMBOLS, "XDR", 6, STATUS_WARNING},
        {"hca_port_fec_uncorrectable_blocks_total", "EDR", 300, STATUS_CRITICAL},
        {"hca_port_fec_uncorrectable_blocks_total", "HDR", 1e6, STATUS_HEALTHY},
        {"hca_port_fec_uncorrectable_blocks_total", "NDR", 1e6, STATUS_HEALTHY},
        {"hca_port_ethernet_symbol_errors_total", "NDR", 300, STATUS_CRITICAL},
        {"hca_port_ethernet_fec_uncorrectable_blocks_total", "NDR", 300, STATUS_CRITICAL},
        {"hca_port_receive_errors_total", "NDR", 2, STATUS_HEALTHY},
        {"hca_port_receive_errors_total", "NDR", 1e6, STATUS_WARNING},
        {"hca_port_ethernet_crc_errors_total", "NDR", 1e6, STATUS_WARNING},
        {"hca_port_link_error_recoveries_total", "XDR", 2, STATUS_HEALTHY},
        {"hca_port_link_error_recoveries_total", "XDR", 3, STATUS_WARNING},
        {"hca_port_local_link_integrity_errors_total", "XDR", 3, STATUS_WARNING},
        {"hca_port_transmit_discards_total", "NDR", 1e9, STATUS_HEALTHY},
    };
    struct part *first = begin("");

    FOREACH (row, cases) {
        set_capability(first, row->speed, row->speed, 4);
        set_link(first, row->speed, 4);
        VALUE(first, row->family) += 0;
        ASSERT_QUIET(STEP);
        VALUE(first, row->family) += row->errors;
        ck_assert_int_eq(run(30 * SECOND), STATUS_HEALTHY);
        run(10 * MINUTE);
        ck_assert_msg(status("link_errors", "mlx5_0:1") == (int)row->status, "%g of %s on %s", row->errors, row->family,
                      row->speed);
        run(2 * MINUTE);
        ASSERT_VERDICT(STATUS_HEALTHY);
    }
}

START_TEST(a_trickle_counts_only_within_the_window)
{
    struct part *first = begin("");

    for (int i = 0; i < 20; i++) {
        VALUE(first, SYMBOLS)++;
        ASSERT_QUIET(6 * MINUTE + STEP);
    }
    for (int i = 0; i < 5; i++) {
        VALUE(first, SYMBOLS)++;
        run(MINUTE);
    }
    ASSERT_ONLY("link_errors", "mlx5_0:1", STATUS_WARNING);
    ASSERT_SAYS("symbol errors in 12 min");
    clear("mlx5_0");
    ASSERT_QUIET(HOUR);
}

START_TEST(errors_from_retraining_do_not_count)
{
    struct part *first = begin("silences: [{check: link_flap}]");

    /* Just before the drop is seen, with it, and just after. */
    for (int poll = 0; poll < 3; poll++) {
        VALUE(first, SYMBOLS) += 5000;
        VALUE(first, DOWNED) += poll == 1;
        VALUE(first, "hca_port_link_error_recoveries_total") += 0;
        run(STEP);
    }
    ASSERT_QUIET(HOUR);
    VALUE(first, SYMBOLS) += 5000;
    VALUE(first, "hca_port_link_error_recoveries_total")++;
    ASSERT_QUIET(HOUR);
}

START_TEST(a_slow_collector_does_not_bring_retraining_in_late)
{
    static const char family[] = "hca_port_ethernet_symbol_errors_total";
    struct part *first = prepare("silences: [{check: link_flap}]");

    make_ethernet(first);
    make_slow(first, "ethtool", MINUTE);
    VALUE(first, family) = 0;
    restart();
    for (usec_t phase = 0; phase < MINUTE; phase += STEP) {
        VALUE(first, "hca_port_carrier_losses_total")++;
        VALUE(first, "hca_port_state") = PORT_DOWN;
        run(STEP);
        VALUE(first, "hca_port_state") = PORT_ACTIVE;
        run(STEP);
        VALUE(first, family) += 5000;
        ASSERT_QUIET(3 * MINUTE - STEP);
    }
    VALUE(first, family) += 5000;
    run(2 * MINUTE);
    ASSERT_ONLY("link_errors", "mlx5_0:1", STATUS_CRITICAL);
}

START_TEST(only_a_blind_error_counter_warns)
{
    struct part *first = begin("");

    LABELLED(first, "hca_port_saturated", "counter", "port_xmit_wait") = 1;
    LABELLED(first, "hca_port_saturated", "counter", "port_xmit_discards") = 1;
    LABELLED(first, "hca_port_saturated", "counter", "symbol_error") = 0;
    ASSERT_QUIET(HOUR);
    LABELLED(first, "hca_port_saturated", "counter", "symbol_error") = 1;
    ASSERT_HELD_THEN_RAISED("counter_saturated", "mlx5_0:1", STATUS_WARNING);
    ASSERT_SAYS("symbol_error");
    ASSERT_SAYS("'perfquery -R -C mlx5_0 -P 1'");
    LABELLED(first, "hca_port_saturated", "counter", "symbol_error") = 0;
    ASSERT_QUIET(STEP);
}

static enum status pause_for(struct part *part, const char *family, double share, usec_t duration)
{
    enum status worst = STATUS_HEALTHY;

    for (usec_t passed = 0; passed < duration; passed += STEP) {
        LABELLED(part, family, "priority", "3") += share * to_seconds(STEP);
        LABELLED(part, family, "priority", "global") += 0.4 * to_seconds(STEP);
        run(STEP);
        worst = MAX(worst, sim.worst);
    }
    return worst;
}

START_TEST(a_port_paused_most_of_the_time_warns)
{
    static const char received[] = "hca_port_pause_received_seconds_total";
    struct part *first = begin("");

    make_ethernet(first);
    make_slow(first, "ethtool", MINUTE);
    ck_assert_int_eq(pause_for(first, received, 0.45, HOUR), STATUS_HEALTHY);
    ASSERT_STATUS("pause_storm", "mlx5_0:1", STATUS_HEALTHY);
    pause_for(first, received, 0.9, 3 * MINUTE);
    ASSERT_ONLY("pause_storm", "mlx5_0:1", STATUS_WARNING);
    ASSERT_SAYS("was paused by its switch on priority 3 90% of the time");
    pause_for(first, "hca_port_pause_transmitted_seconds_total", 0.6, 3 * MINUTE);
    ASSERT_SAYS("paused its switch on priority 3 60% of the time");
    run(2 * MINUTE);
    ASSERT_VERDICT(STATUS_HEALTHY);
}

START_TEST(thresholds_follow_the_configuration)
{
    struct part *first = begin("hold: 0\nthresholds:\n  link_flap: {warning: 2, critical: 2, burst: 0, window: 1m}\n"
                               "  link_errors: {minimum: 100, window: 1m, warning: 1e-12, critical: 1e-9}");

    VALUE(first, DOWNED)++;
    ASSERT_QUIET(STEP);
    VALUE(first, DOWNED)++;
    ck_assert_int_eq(run(MINUTE), STATUS_CRITICAL);
    VALUE(first, SYMBOLS) += 99;
    ASSERT_QUIET(2 * STEP);
    VALUE(first, SYMBOLS)++;
    ck_assert_int_eq(run(MINUTE), STATUS_WARNING);
    ASSERT_QUIET(STEP);
}

SUITE("error checks", flaps_warn_at_one_and_are_critical_at_three,
      a_link_that_dies_in_the_middle_of_a_poll_has_not_flapped, endless_flapping_is_not_one_burst,
      ethernet_flaps_are_carrier_losses, carrier_that_a_driver_drops_to_reconfigure_is_no_flap,
      a_dead_member_is_no_flap_and_hides_none_of_the_other, a_bad_link_that_dies_never_looks_healthy,
      a_bad_link_whose_adapter_goes_never_looks_healthy, endless_recoveries_excuse_no_errors,
      without_a_counter_the_polls_see_flaps, old_counts_and_cleared_counters_are_no_flaps,
      flaps_age_truly_whatever_the_wall_clock_does, flaps_outlive_a_reboot_but_not_their_window,
      errors_are_weighed_against_the_bits_carried, a_trickle_counts_only_within_the_window,
      errors_from_retraining_do_not_count, a_slow_collector_does_not_bring_retraining_in_late,
      only_a_blind_error_counter_warns, a_port_paused_most_of_the_time_warns, thresholds_follow_the_configuration)
