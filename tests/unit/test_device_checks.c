#include "tests/unit/simulation.h"

#define GIBIBYTES (1024.0 * 1024 * 1024)

START_TEST(every_check_is_described_in_full)
{
    CLEANUP(config_done) struct config config;

    ck_assert_int_eq(config_load(&config, NULL), 0);
    for (size_t i = 0; i < check_count; i++) {
        const struct check *check = checks[i];
        size_t keys = 0;

        ck_assert_msg(check->finds && check->advice && check->severity && collector_of(*check->evidence[0]), "%s",
                      check->name);
        ck_assert_msg(check->state_size > 0 || (!check->saved && !check->forget), "%s", check->name);
        for (const struct check_key *key = check->keys; key && key->name; key++, keys++)
            ck_assert_msg(key->help && key->offset < check->settings_size &&
                              (!key->preset || !key->parse(key->preset, (char *)config.settings[i] + key->offset)),
                          "%s.%s", check->name, key->name);
        ck_assert_uint_le(keys, MOST_KEYS);
    }
}

START_TEST(hung_firmware_is_first_unknown_and_then_critical)
{
    struct part *first = begin("");

    first->hangs = true;
    run(STEP);
    ASSERT_VERDICT(STATUS_UNKNOWN);
    ASSERT_STATUS("port_state", "mlx5_0:1", ABSENT);
    run(30 * SECOND);
    ASSERT_ONLY("device_responsive", "mlx5_0", STATUS_CRITICAL);
    /* The command times out, and the next poll is not yet found stuck. */
    first->hangs = false;
    first->stale = true;
    run(STEP);
    ASSERT_ONLY("device_responsive", "mlx5_0", STATUS_CRITICAL);
    first->stale = false;
    ASSERT_QUIET(STEP);
}

START_TEST(stale_data_is_neither_healthy_nor_a_fault)
{
    begin("")->stale = true;
    ck_assert_int_eq(run(HOUR), STATUS_HEALTHY);
    ASSERT_VERDICT(STATUS_UNKNOWN);
    ASSERT_SAYS("mlx5_0 has only stale data");
}

START_TEST(failing_is_a_fault_only_after_answering)
{
    struct part *first = prepare("");

    first->fails = true;
    restart();
    ck_assert_int_eq(run(HOUR), STATUS_HEALTHY);
    ASSERT_VERDICT(STATUS_UNKNOWN);
    first->fails = false;
    ASSERT_QUIET(STEP);
    first->fails = true;
    ASSERT_HELD_THEN_RAISED("device_responsive", "mlx5_0", STATUS_CRITICAL);
    reboot(MINUTE);
    run(MINUTE);
    ASSERT_ONLY("device_responsive", "mlx5_0", STATUS_CRITICAL);
    ASSERT_SAYS("Input/output error");
}

START_TEST(a_pcie_path_must_be_both_low_and_too_slow)
{
    static const struct {
        double now, max;
        int status;
    } cases[] = {{504, 504, 0}, {252, 252, 0}, {504, 1008, 0}, {NAN, NAN, ABSENT}, {252, 504, 1}};
    struct part *first = begin("");

    FOREACH (row, cases) {
        set_pcie(first, row->now, row->max);
        ck_assert_int_eq(run(30 * SECOND), STATUS_HEALTHY);
        run(STEP);
        ASSERT_STATUS("pcie_link", "mlx5_0", row->status);
    }
}

#define AER(part, severity) LABELLED(part, "hca_pcie_errors_total", "severity", severity)

START_TEST(uncorrectable_pcie_errors_must_be_new)
{
    struct part *first = begin("");

    AER(first, "fatal") = 2;
    AER(first, "nonfatal") = 5;
    AER(first, "correctable") = 0;
    ASSERT_QUIET(MINUTE);
    AER(first, "correctable") = 1e6;
    AER(first, "nonfatal") = NAN;
    ASSERT_QUIET(MINUTE);
    AER(first, "nonfatal") = 5;
    ASSERT_QUIET(MINUTE);
    AER(first, "nonfatal")++;
    run(STEP);
    ASSERT_ONLY("pcie_errors", "mlx5_0", STATUS_CRITICAL);
    reboot(11 * HOUR);
    ASSERT_ONLY("pcie_errors", "mlx5_0", STATUS_CRITICAL);
    run(HOUR);
    ASSERT_VERDICT(STATUS_HEALTHY);
}

START_TEST(a_fatal_pcie_error_counts_although_it_resets_the_device)
{
    struct part *first = begin("");

    AER(first, "fatal") = 0;
    AER(first, "nonfatal") = 0;
    run(STEP);
    name_device(first, "mlx5_0");
    AER(first, "nonfatal")++;
    ASSERT_QUIET(HOUR);
    name_device(first, "mlx5_0");
    AER(first, "fatal")++;
    run(STEP);
    ASSERT_ONLY("pcie_errors", "mlx5_0", STATUS_CRITICAL);
    clear("0000:1a:00.0");
    ASSERT_QUIET(HOUR);
}

#define CELSIUS(part, name) LABELLED(part, "hca_device_temperature_celsius", "sensor", name)

START_TEST(each_sensor_is_held_to_its_own_limit)
{
    struct part *first = begin("");

    LABELLED(first, "hca_device_temperature_critical_celsius", "sensor", "asic") = 105;
    LABELLED(first, "hca_device_temperature_critical_celsius", "sensor", "module") = 75;
    CELSIUS(first, "asic") = 99;
    CELSIUS(first, "module") = 60;
    CELSIUS(first, "without limit") = 200;
    ASSERT_QUIET(HOUR);
    CELSIUS(first, "module") = 70;
    ASSERT_HELD_THEN_RAISED("temperature", "mlx5_0", STATUS_WARNING);
    ASSERT_SAYS("70 C on its sensor module, whose critical value is 75 C");
    CELSIUS(first, "asic") = 50;
    CELSIUS(first, "module") = 69;
    run(MINUTE);
    ASSERT_VERDICT(STATUS_WARNING);
    CELSIUS(first, "module") = 67;
    ASSERT_QUIET(STEP);
}

START_TEST(older_firmware_among_twins_warns)
{
    struct part *first = begin("");

    identify(first, "0000:1a:00.0", "a", "28.9.2000");
    ASSERT_HELD_THEN_RAISED("firmware", "mlx5_0", STATUS_WARNING);
    ASSERT_SAYS("has firmware 28.9.2000; mlx5_1, of the same board id MT_1, has 28.39.1002");
    LABELLED(first, "hca_device_info", "board_id", "MT_2", "firmware", "28.9.2000") = 1;
    ASSERT_QUIET(STEP);
    ASSERT_STATUS("firmware", "mlx5_0", ABSENT);
}

START_TEST(a_baseline_replaces_the_comparison)
{
    static const struct {
        const char *baseline;
        int first, second;
    } cases[] = {
        {"[28.39.1002, 28.40.506]", 0, 0},
        {"28.39.1002", 1, 0},
        {"'28.40.*'", 0, 1},
        {"{minimum: 28.39.1003}", 0, 1},
        {"{minimum: 28.39}", 0, 0},
        {"{minimum: 28.100}", 1, 1},
        {"{minimum: 28.40, versions: [28.39.1002]}", 0, 0},
    };
    char text[100];

    identify(begin(""), "0000:1a:00.0", "a", "28.40.0506");
    FOREACH (row, cases) {
        snprintf(text, sizeof(text), "expect: {firmware: {OTHER: 1.0, mt_1: %s}}", row->baseline);
        configure(text);
        run(MINUTE);
        ASSERT_STATUS("firmware", "mlx5_0", row->first);
        ASSERT_STATUS("firmware", "mlx5_1", row->second);
    }
}

#define SERVICE(unit, state) LABELLED(NODE, "hca_service_state", "unit", unit, "state", state)

START_TEST(the_driver_stack_is_checked)
{
    begin("deny: {drivers: ['23.10-0.*']}");
    ASSERT_STATUS("driver", "", ABSENT);
    LABELLED(NODE, "hca_driver_info", "stack", "ofed", "version", "5.8-3.0.7") = 1;
    LABELLED(NODE, "hca_driver_installed_info", "ofed_version", "5.8-3.0.7.0") = 1;
    VALUE(NODE, "hca_driver_ofed_modules_available") = 1;
    SERVICE("opensm.service", "failed") = 1;
    ASSERT_QUIET(HOUR);

    SERVICE("openibd.service", "failed") = 1;
    ASSERT_HELD_THEN_RAISED("driver", "", STATUS_WARNING);
    SERVICE("openibd.service", "failed") = NAN;
    ASSERT_QUIET(STEP);

    SERVICE("openibd.service", "active") = 1;
    VALUE(NODE, "hca_driver_ofed_modules_available") = 0;
    ASSERT_HELD_THEN_RAISED("driver", "", STATUS_WARNING);
    VALUE(NODE, "hca_driver_ofed_modules_available") = 1;
    ASSERT_QUIET(STEP);

    LABELLED(NODE, "hca_driver_installed_info", "ofed_version", "5.8-3.0.70.0") = 1;
    ASSERT_HELD_THEN_RAISED("driver", "", STATUS_WARNING);
    ASSERT_SAYS("the installed one is 5.8-3.0.70.0");
    LABELLED(NODE, "hca_driver_installed_info", "rdma_core_version", "44.0") = 1;
    ASSERT_QUIET(STEP);

    LABELLED(NODE, "hca_driver_info", "stack", "ofed", "version", "23.10-0.5.5") = 1;
    ASSERT_HELD_THEN_RAISED("driver", "", STATUS_WARNING);
    ASSERT_SAYS("denies");
    configure("deny: {drivers: [23.10-0.5.5.0]}");
    run(STEP);
    ASSERT_ONLY("driver", "", STATUS_WARNING);
    configure("deny: {drivers: [23.1, 23.10-0.5.50]}");
    ASSERT_QUIET(STEP);
}

START_TEST(ofed_without_modules_is_no_fault_while_the_inbox_drivers_serve)
{
    struct part *first = prepare("");

    LABELLED(NODE, "hca_driver_info", "stack", "inbox", "version", "6.8.0-40") = 1;
    LABELLED(NODE, "hca_driver_installed_info", "ofed_version", "24.10-1.1.4.0") = 1;
    VALUE(NODE, "hca_driver_ofed_modules_available") = 0;
    first[0].absent = first[1].absent = true;
    restart();
    run(MINUTE);
    ASSERT_ONLY("driver", "", STATUS_WARNING);
    first->absent = false;
    ASSERT_QUIET(HOUR);
}

START_TEST(ports_get_their_grace_while_openibd_starts_or_stops)
{
    struct part *first = begin("");

    SERVICE("openibd.service", "deactivating") = 1;
    set_down(first);
    ck_assert_int_eq(run(2 * MINUTE), STATUS_HEALTHY);
    restart_as(true);
    ASSERT_VERDICT(STATUS_UNKNOWN);
    restart();
    run(6 * MINUTE);
    ASSERT_STATUS("port_state", "mlx5_0:1", STATUS_CRITICAL);
}

START_TEST(an_adapter_should_register_all_memory)
{
    struct part *first = begin("");

    VALUE(NODE, "hca_node_memory_bytes") = 64 * GIBIBYTES;
    VALUE(first, "hca_device_registerable_memory_bytes") = 32 * GIBIBYTES;
    ASSERT_HELD_THEN_RAISED("registerable_memory", "mlx5_0", STATUS_WARNING);
    ASSERT_SAYS("only 32 GiB; the node has 64 GiB");
    ASSERT_STATUS("registerable_memory", "mlx5_1", ABSENT);
    VALUE(first, "hca_device_registerable_memory_bytes") = 64 * GIBIBYTES;
    ASSERT_QUIET(STEP);
}

START_TEST(memlock_matters_while_slurmd_runs)
{
    begin("");
    VALUE(NODE, "hca_node_memory_bytes") = 64 * GIBIBYTES;
    LABELLED(NODE, "hca_service_memlock_limit_bytes", "unit", "slurmd.service") = 65536;
    ASSERT_QUIET(MINUTE);
    ASSERT_STATUS("memlock", "", ABSENT);
    SERVICE("slurmd.service", "active") = 1;
    ck_assert_int_eq(run(MINUTE), STATUS_HEALTHY);
    ASSERT_VERDICT(STATUS_UNKNOWN);
    ASSERT_SAYS("cannot be read");
    LABELLED(NODE, "service_memlock_read", "unit", "slurmd.service") = 1;
    ASSERT_HELD_THEN_RAISED("memlock", "", STATUS_WARNING);
    ASSERT_SAYS("only 64 KiB");
    LABELLED(NODE, "hca_service_memlock_limit_bytes", "unit", "slurmd.service") = 128 * GIBIBYTES;
    ASSERT_QUIET(MINUTE);
    LABELLED(NODE, "hca_service_memlock_limit_bytes", "unit", "slurmd.service") = NAN;
    ASSERT_QUIET(MINUTE);
    ASSERT_STATUS("memlock", "", STATUS_HEALTHY);
}

START_TEST(a_disabled_collector_raises_nothing)
{
    begin("expect: {devices: 2, active_ports: 2, ports: [{device: mlx5_0, state: active, rate: 400G}]}");

    collector_set all = sim.enabled;
    for (size_t i = 0; i <= collector_count; i++) {
        sim.enabled = i < collector_count ? all & ~COLLECTOR_BIT(i) : 0;
        restart();
        ck_assert_msg(run(10 * MINUTE) == STATUS_HEALTHY, "%s", first_message());
        ASSERT_VERDICT(sim.enabled & COLLECTOR_NAMED("port") ? STATUS_HEALTHY : STATUS_UNKNOWN);
    }
    ck_assert_str_eq(obstacle("temperature"), "the collector is off");
}

START_TEST(one_poll_waits_for_nothing_and_claims_no_more_than_it_saw)
{
    struct part *first = prepare("");

    set_link(first, "EDR", 4);
    set_down(first + 1);
    restart_as(true);
    ASSERT_ONLY("link_speed", "mlx5_0:1", STATUS_WARNING);
    ASSERT_STATUS("link_flap", "mlx5_0:1", ABSENT);
    ASSERT_STATUS("link_errors", "mlx5_0:1", ABSENT);
    ck_assert(obstacle("link_flap") && obstacle("port_state"));

    set_link(first, "NDR", 4);
    VALUE(first, "hca_port_state") = PORT_INIT;
    sim.now = MINUTE;
    restart_as(true);
    ASSERT_VERDICT(STATUS_UNKNOWN);
    sim.now = 6 * MINUTE;
    restart_as(true);
    ASSERT_ONLY("port_state", "mlx5_0:1", STATUS_CRITICAL);
}

SUITE("device checks", every_check_is_described_in_full, hung_firmware_is_first_unknown_and_then_critical,
      stale_data_is_neither_healthy_nor_a_fault, failing_is_a_fault_only_after_answering,
      a_pcie_path_must_be_both_low_and_too_slow, uncorrectable_pcie_errors_must_be_new,
      a_fatal_pcie_error_counts_although_it_resets_the_device, each_sensor_is_held_to_its_own_limit,
      older_firmware_among_twins_warns, a_baseline_replaces_the_comparison, the_driver_stack_is_checked,
      ofed_without_modules_is_no_fault_while_the_inbox_drivers_serve,
      ports_get_their_grace_while_openibd_starts_or_stops, an_adapter_should_register_all_memory,
      memlock_matters_while_slurmd_runs, a_disabled_collector_raises_nothing,
      one_poll_waits_for_nothing_and_claims_no_more_than_it_saw)
