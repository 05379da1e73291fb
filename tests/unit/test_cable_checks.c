#include "lib/net/transceiver.h"
#include "lib/node/kernel_messages.h"
#include "lib/phy/diagnosis.h"
#include "lib/phy/drop.h"
#include "tests/unit/simulation.h"

#define BINS "hca_port_fec_histogram_blocks_total"
#define LIGHT "hca_port_module_receive_power_watts"

#define WITH_KEY(part, key, name, ...) KEYED(LABELLED(part, name, __VA_ARGS__), key)

static double *bin(struct part *part, const char *interface, int errors)
{
    static const char *const names[] = {"0", "1", "2",  "3",  "4",  "5",  "6",  "7",
                                        "8", "9", "10", "11", "12", "13", "14", "15"};

    return &WITH_KEY(part, errors, BINS, "interface", interface, "errors", names[errors]);
}

static void diagnose(struct part *part, const char *interface, unsigned opcode)
{
    struct diagnosis diagnosis = diagnose_status(opcode);

    WITH_KEY(part, (int)diagnosis.problem, "hca_port_diagnosis_info", "interface", interface, "detail", diagnosis.words,
             "code", opcode == 15 ? "15" : NULL) = 1;
}

static void plug(struct part *part, const char *interface, const char *serial, int repairable)
{
    LABELLED(part, "hca_port_module_info", "interface", interface, "serial", serial) = 1;
    WITH_KEY(part, LOW_ALARM, "hca_port_module_receive_power_threshold_watts", "interface", interface, "threshold",
             "low_alarm") = 1e-4;
    LABELLED(part, LIGHT, "interface", interface, "lane", "2") = 1e-3;
    LABELLED(part, "hca_port_fec_repairable_symbols", "interface", interface) = repairable;
    for (int errors = 0; errors <= repairable; errors++)
        *bin(part, interface, errors) = 1000;
}

/* Its registers are read every two minutes, unless a check asks. */
static struct part *begin_cabled(const char *configuration, int repairable)
{
    struct part *adapter = prepare(configuration);

    plug(adapter, NULL, "S123", repairable);
    diagnose(adapter, NULL, 0);
    WITH_KEY(adapter, 2, "port_worst_lane", NULL) = 0.97;
    make_slow(adapter, "phy", 2 * MINUTE);
    make_slow(adapter, "optics", 2 * MINUTE);
    restart();
    ASSERT_QUIET(4 * MINUTE);
    return adapter;
}

static void read_now(struct part *adapter)
{
    adapter->asked = UINT64_MAX;
    run(STEP);
}

static void grow_the_tail(int repairable, int first, const char *words)
{
    struct part *adapter = begin_cabled("", repairable);

    for (int errors = 0; errors < first; errors++)
        *bin(adapter, NULL, errors) += 1e12;
    *bin(adapter, NULL, first) += 9;
    ASSERT_QUIET(10 * MINUTE);

    *bin(adapter, NULL, repairable) += 1;
    ck_assert_int_eq(run(3 * MINUTE), STATUS_WARNING);
    ASSERT_ONLY("signal", "mlx5_0:1", STATUS_WARNING);
    ASSERT_SAYS(words);
    ASSERT_SAYS(
        "Lane 2 has the most raw errors, 97% of them. The cable with serial S123 connects mlx5_0:1 to leaf-01 port 6.");

    restart();
    run(50 * MINUTE);
    ASSERT_ONLY("signal", "mlx5_0:1", STATUS_WARNING);
    run(11 * MINUTE);
    ASSERT_VERDICT(STATUS_HEALTHY);
}

START_TEST(the_tail_is_the_top_quarter_of_a_code_that_repairs_15)
{
    grow_the_tail(15, 12, "10 blocks in 60 min needed 12 or more");
}

START_TEST(the_tail_is_the_top_quarter_of_a_code_that_repairs_7)
{
    grow_the_tail(7, 6, "10 blocks in 60 min needed 6 or more");
}

START_TEST(a_trickle_never_adds_up_and_clear_forgets)
{
    struct part *adapter = begin_cabled("", 15);

    for (int i = 0; i < 30; i++) {
        *bin(adapter, NULL, 13) += 1;
        ASSERT_QUIET(10 * MINUTE);
    }
    *bin(adapter, NULL, 13) += 5000;
    ck_assert_int_eq(run(3 * MINUTE), STATUS_WARNING);
    clear("mlx5_0:1");
    ck_assert(strstr(buffer_text(&sim.report), "nearly lost blocks"));
    ASSERT_QUIET(10 * MINUTE);
}

static void drop(struct part *adapter, double drops, enum drop_cause cause, const char *words)
{
    set_down(adapter);
    VALUE(adapter, "hca_port_link_downed_total") += drops;
    VALUE(adapter, "port_drop_reason_awaited") = 1;
    FOREACH_N (series, SERIES(adapter), SERIES_COUNT(adapter))
        if (equal(series->family->name, "port_drop_reason"))
            series->value = NAN;
    read_now(adapter);
    set_link(adapter, "NDR", 4);
    if (words) {
        VALUE(adapter, "port_drop_reason_awaited") = NAN;
        WITH_KEY(adapter, (int)cause, "port_drop_reason", "reason", words) = 1;
    }
    read_now(adapter);
}

START_TEST(a_switch_that_restarts_leaves_no_flap_and_no_tail)
{
    struct part *adapter = begin_cabled("", 15);

    for (int i = 0; i < 5; i++) {
        /* It makes errors as it goes down, and as it trains. */
        *bin(adapter, NULL, 15) += 1e6;
        read_now(adapter);
        *bin(adapter, NULL, 15) += 1e6;
        drop(adapter, 1 + i % 3, DROP_RESET, "the other end was reset");
        ASSERT_QUIET(10 * MINUTE);
    }
}

START_TEST(a_drop_from_errors_is_a_flap_that_a_later_command_does_not_excuse)
{
    struct part *adapter = begin_cabled("", 15);

    drop(adapter, 1, DROP_ERRORS, "the other end received too many errors");
    drop(adapter, 1, DROP_COMMAND, "this end was disabled");
    run(MINUTE);
    ASSERT_ONLY("link_flap", "mlx5_0:1", STATUS_WARNING);
    ASSERT_SAYS("dropped its link once in 12 h, because the other end received too many errors,");
}

START_TEST(one_reason_does_not_excuse_a_storm_of_drops)
{
    struct part *adapter = begin_cabled("", 15);

    drop(adapter, 4, DROP_COMMAND, "the other end was disabled");
    run(MINUTE);
    ASSERT_ONLY("link_flap", "mlx5_0:1", STATUS_WARNING);
    ASSERT_SAYS("(4 link drops); a sound link never does. It last dropped because the other end was disabled.");
}

START_TEST(an_earlier_drops_reason_excuses_nothing)
{
    struct part *adapter = begin_cabled("", 15);

    drop(adapter, 1, DROP_RESET, "the other end was reset");
    ASSERT_QUIET(MINUTE);
    VALUE(adapter, "hca_port_link_downed_total") += 1;
    run(STEP);
    WITH_KEY(adapter, DROP_ERRORS, "port_drop_reason", "reason", "the other end was reset") = 1;
    read_now(adapter);
    ck_assert_int_eq(run(MINUTE), STATUS_WARNING);
}

static struct part *await_a_reason(void)
{
    struct part *adapter = begin_cabled("", 15);

    drop(adapter, 1, DROP_UNKNOWN, NULL);
    ASSERT_PENDING(5 * MINUTE);
    restart();
    ASSERT_PENDING(MINUTE);
    VALUE(adapter, "port_drop_reason_awaited") = NAN;
    return adapter;
}

START_TEST(a_flap_waits_for_its_reason_even_over_a_restart)
{
    struct part *adapter = await_a_reason();

    WITH_KEY(adapter, DROP_COMMAND, "port_drop_reason", "reason", "the other end was disabled") = 1;
    read_now(adapter);
    ASSERT_VERDICT(STATUS_HEALTHY);
}

START_TEST(a_drop_whose_reason_cannot_come_is_a_flap)
{
    read_now(await_a_reason());
    ASSERT_ONLY("link_flap", "mlx5_0:1", STATUS_WARNING);
}

START_TEST(firmwares_word_is_read_again_and_its_loss_is_no_repair)
{
    struct part *adapter = begin_cabled("", 15);

    diagnose(adapter, NULL, 15);
    read_now(adapter);
    diagnose(adapter, NULL, 0);
    ASSERT_QUIET(MINUTE);

    diagnose(adapter, NULL, 15);
    read_now(adapter);
    run(35 * SECOND);
    ASSERT_ONLY("signal", "mlx5_0:1", STATUS_WARNING);
    ASSERT_SAYS("has a poor signal, its firmware says (status 15). Lane 2");

    VALUE(adapter, "hca_port_diagnosis_info") = NAN;
    run(5 * MINUTE);
    ASSERT_ONLY("signal", "mlx5_0:1", STATUS_WARNING);
    diagnose(adapter, NULL, 0);
    read_now(adapter);
    ASSERT_VERDICT(STATUS_HEALTHY);
}

START_TEST(the_raw_ratio_counts_only_against_a_sites_limit)
{
    struct part *adapter = begin_cabled("", 15);

    VALUE(adapter, "hca_port_raw_error_ratio") = 3e-4;
    ASSERT_QUIET(10 * MINUTE);
    configure("thresholds: {signal: {raw_ratio: 1e-6}}");
    run(MINUTE);
    ASSERT_ONLY("signal", "mlx5_0:1", STATUS_WARNING);
    ASSERT_SAYS("has 0.0003 raw errors per bit; the limit is 1e-06. Lane 2");
}

START_TEST(weak_light_names_its_lane_and_stands_until_the_light_is_good)
{
    struct part *adapter = begin_cabled("", 15);

    LABELLED(adapter, LIGHT, "lane", "2") = 1e-4;
    ASSERT_QUIET(5 * MINUTE);
    LABELLED(adapter, LIGHT, "lane", "2") = 0;
    run(3 * MINUTE);
    ASSERT_ONLY("module", "mlx5_0:1", STATUS_WARNING);
    ASSERT_SAYS("received light of 0 mW on lane 2; its own alarm limit is 0.1 mW. The cable with serial S123 connects");

    LABELLED(adapter, LIGHT, "lane", "2") = VALUE(adapter, "hca_port_module_info") = NAN;
    run(5 * MINUTE);
    ASSERT_ONLY("module", "mlx5_0:1", STATUS_WARNING);
    plug(adapter, NULL, "S456", 15);
    read_now(adapter);
    ASSERT_VERDICT(STATUS_HEALTHY);
}

START_TEST(each_member_of_a_bond_has_its_own_cable_and_may_have_spare_lanes)
{
    struct part *adapter = prepare("");

    make_ethernet(adapter);
    LABELLED(adapter, "hca_port_peer_info", NULL) = NAN;
    plug(adapter, "eth0", "S0", 15);
    plug(adapter, "eth1", "S1", 7);
    LABELLED(adapter, LIGHT, "interface", "eth1", "lane", "7") = 1e-7;
    restart();
    *bin(adapter, "eth0", 7) += 1e6;
    ASSERT_QUIET(5 * MINUTE);

    *bin(adapter, "eth1", 7) += 1e6;
    run(MINUTE);
    ASSERT_ONLY("signal", "mlx5_0:1", STATUS_WARNING);
    ASSERT_SAYS("1,000,000 blocks in 60 min needed 6 or more");
    ASSERT_SAYS("The cable with serial S1 is plugged into eth1.");
    clear("mlx5_0");

    LABELLED(adapter, LIGHT, "interface", "eth1", "lane", "7") = 5e-5;
    run(MINUTE);
    ASSERT_ONLY("module", "mlx5_0:1", STATUS_WARNING);
}

static void log_line(const char *address, enum kernel_message_kind kind, const char *text)
{
    static double number;

    WITH_KEY(NODE, (int)kind, "kernel_line", "pci_address", address, "text", text) = (double)sim.now;
    WITH_KEY(NODE, (int)kind, "kernel_line_number", "pci_address", address, "device", text) = ++number;
    run(STEP);
}

START_TEST(a_logged_error_is_quoted_and_goes_with_its_module_or_with_time)
{
    struct part *adapter = begin_cabled("", 15);

    log_line("0000:1a:00.0", KERNEL_MODULE_ERROR, "Cable error, High Temperature");
    ASSERT_ONLY("module", "mlx5_0:1", STATUS_WARNING);
    ASSERT_SAYS("serial S123 connects mlx5_0:1 to leaf-01 port 6.");
    ASSERT_SAYS("\"Cable error, High Temperature\"");
    restart();
    run(55 * MINUTE);
    ASSERT_ONLY("module", "mlx5_0:1", STATUS_WARNING);
    run(6 * MINUTE);
    ASSERT_VERDICT(STATUS_HEALTHY);

    log_line("0000:1a:00.0", KERNEL_MODULE_ERROR, "Cable error, High Temperature");
    log_line("0000:1a:00.0", KERNEL_MODULE_UNPLUGGED, "Cable unplugged");
    ASSERT_ONLY("module", "mlx5_0:1", STATUS_WARNING);
    plug(adapter, NULL, "S456", 15);
    read_now(adapter);
    ASSERT_VERDICT(STATUS_HEALTHY);
}

START_TEST(errors_of_an_unused_port_or_of_another_port_are_no_fault)
{
    prepare("");
    set_down(&sim.parts[1]);
    diagnose(&sim.parts[1], "eth1", 1031);
    restart();
    log_line("0000:3b:00.0", KERNEL_MODULE_ERROR, "Cable error, Bad or shorted cable/module");
    log_line("0000:1a:00.0", KERNEL_MODULE_ERROR, "Bad cable detected on port 2");
    ASSERT_QUIET(5 * MINUTE);
}

START_TEST(the_drivers_count_stands_in_for_the_log)
{
    struct part *adapter = prepare("");

    WITH_KEY(adapter, MODULE_UNPLUGS, "hca_port_module_events_total", "event", "unplugged") = 0;
    WITH_KEY(adapter, MODULE_SHORTS, "hca_port_module_events_total", "event", "shorted") = 4;
    restart();
    LABELLED(adapter, "hca_port_module_events_total", "event", "unplugged") += 1;
    ASSERT_QUIET(MINUTE);
    LABELLED(adapter, "hca_port_module_events_total", "event", "shorted") += 1;
    run(STEP);
    ASSERT_ONLY("module", "mlx5_0:1", STATUS_WARNING);
    clear("mlx5_0:1");
    ASSERT_QUIET(MINUTE);
}

SUITE("cable_checks", the_tail_is_the_top_quarter_of_a_code_that_repairs_15,
      the_tail_is_the_top_quarter_of_a_code_that_repairs_7, a_trickle_never_adds_up_and_clear_forgets,
      a_switch_that_restarts_leaves_no_flap_and_no_tail,
      a_drop_from_errors_is_a_flap_that_a_later_command_does_not_excuse, one_reason_does_not_excuse_a_storm_of_drops,
      an_earlier_drops_reason_excuses_nothing, a_flap_waits_for_its_reason_even_over_a_restart,
      a_drop_whose_reason_cannot_come_is_a_flap, firmwares_word_is_read_again_and_its_loss_is_no_repair,
      the_raw_ratio_counts_only_against_a_sites_limit, weak_light_names_its_lane_and_stands_until_the_light_is_good,
      each_member_of_a_bond_has_its_own_cable_and_may_have_spare_lanes,
      a_logged_error_is_quoted_and_goes_with_its_module_or_with_time,
      errors_of_an_unused_port_or_of_another_port_are_no_fault, the_drivers_count_stands_in_for_the_log)
