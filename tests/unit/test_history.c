#include "lib/node/pci_functions.h"
#include "tests/unit/simulation.h"

#define BARE(address, driver)                                                                                          \
    LABELLED(NODE, "hca_pci_function_without_device", "pci_address", address, "driver", driver)

/* Down, training, waiting for the subnet manager, up, and one bounce: with no finding at any time. */
static void bring_up(struct part *parts, size_t count)
{
    static const int states[] = {PORT_DOWN, PORT_INIT, PORT_ACTIVE, PORT_DOWN, PORT_INIT};

    FOREACH (state, states) {
        FOREACH_N (part, parts, count) {
            VALUE(part, "hca_port_state") = *state;
            VALUE(part, "hca_port_link_downed_total") += *state == PORT_DOWN;
            VALUE(part, "hca_port_symbol_errors_total") += *state == PORT_DOWN ? 5000 : 0;
        }
        ck_assert_msg(run(50 * SECOND) == STATUS_HEALTHY, "%s", first_message());
    }
    FOREACH_N (part, parts, count)
        set_link(part, "NDR", 4);
    ASSERT_QUIET(HOUR);
}

static void take_down(struct part *parts, size_t count)
{
    FOREACH_N (part, parts, count) {
        set_down(part);
        VALUE(part, "hca_port_link_downed_total")++;
    }
    ASSERT_PENDING(2 * STEP);
    FOREACH_N (part, parts, count)
        part->absent = true;
}

static void load(struct part *parts, size_t count)
{
    FOREACH_N (part, parts, count) {
        name_device(part, part->name);
        part->absent = false;
    }
}

START_TEST(a_normal_reboot_gives_no_finding)
{
    struct part *first = begin("expect: {devices: 2, active_ports: 2}");

    take_down(first, 2);
    reboot(MINUTE);
    ck_assert_int_eq(run(MINUTE), STATUS_HEALTHY);
    ASSERT_VERDICT(STATUS_UNKNOWN);
    load(first, 1);
    ck_assert_int_eq(run(40 * SECOND), STATUS_HEALTHY);
    load(first + 1, 1);
    bring_up(first, 2);
}

START_TEST(a_slow_boot_gets_its_whole_grace)
{
    struct part *first = prepare("");

    set_down(first);
    sim.now = 10 * MINUTE;
    restart();
    bring_up(first, 1);
}

START_TEST(a_driver_reload_gives_no_finding)
{
    struct part *first = begin("expect: {devices: 2, active_ports: 2}");

    take_down(first, 2);
    ck_assert_int_eq(run(2 * MINUTE), STATUS_HEALTHY);
    ASSERT_VERDICT(STATUS_UNKNOWN);
    load(first, 2);
    bring_up(first, 2);

    /* One of two drivers, whose function stays on the bus. */
    take_down(first, 1);
    BARE("0000:1a:00.0", "mlx5_core") = 1;
    ck_assert_int_eq(run(2 * MINUTE), STATUS_HEALTHY);
    BARE("0000:1a:00.0", "mlx5_core") = NAN;
    load(first, 1);
    bring_up(first, 1);

    /* All between two polls. */
    load(first, 2);
    bring_up(first, 2);
}

START_TEST(a_dead_port_outlives_restarts_and_reboots)
{
    set_down(begin(""));
    run(MINUTE);
    restart();
    ASSERT_ONLY("port_state", "mlx5_0:1", STATUS_CRITICAL);
    reboot(1000 * HOUR);
    for (int i = 0; i < 70; i++) {
        run(STEP);
        ASSERT_ONLY("port_state", "mlx5_0:1", STATUS_CRITICAL);
    }
    load(sim.parts, 2);
    run(STEP);
    ASSERT_ONLY("port_state", "mlx5_0:1", STATUS_CRITICAL);

    ck_assert_int_eq(try_edit((struct edit){EDIT_RETIRE, "mlx5_0:2"}), -ENOENT);
    ck_assert_int_eq(try_edit((struct edit){EDIT_CLEAR, "mlx5_7"}), -ENOENT);
    ck_assert_int_eq(try_edit((struct edit){EDIT_RETIRE, "mlx5_1"}), -EBUSY);
    clear("mlx5_0:1");
    ASSERT_ONLY("port_state", "mlx5_0:1", STATUS_CRITICAL);
    retire("1a:00.0:1");
    restart();
    ASSERT_QUIET(HOUR);
}

START_TEST(a_port_that_is_dead_after_a_reboot_gets_its_grace_and_no_more)
{
    struct part *first = begin("");

    set_down(first);
    reboot(MINUTE);
    for (int i = 0; i < 59; i++) {
        ASSERT_PENDING(STEP);
        ck_assert_int_eq(sim.health.verdict.doubt->cause, CAUSE_STARTING);
    }
    run(STEP);
    ASSERT_ONLY("port_state", "mlx5_0:1", STATUS_CRITICAL);
}

START_TEST(a_device_that_keeps_being_reset_cannot_hide_in_its_grace)
{
    struct part *first = begin("");

    set_down(first);
    for (int i = 0; i < 6; i++) {
        load(first, 1);
        run(MINUTE);
    }
    ASSERT_STATUS("port_state", "mlx5_0:1", STATUS_CRITICAL);
}

START_TEST(a_vanished_adapter_is_critical_until_it_is_back_or_retired)
{
    struct part *first = begin("");

    first->absent = true;
    ASSERT_HELD_THEN_RAISED("device_present", "mlx5_0", STATUS_CRITICAL);
    ASSERT_SAYS("mlx5_0 is gone; it was there before, at 0000:1a:00.0.");
    load(first, 1);
    ASSERT_QUIET(HOUR);

    first[0].absent = first[1].absent = true;
    run(6 * MINUTE);
    ck_assert_uint_eq(RAISED_COUNT, 2);
    load(first + 1, 1);
    clear(NULL);
    ASSERT_ONLY("device_present", "mlx5_0", STATUS_CRITICAL);
    retire("mlx5_0");
    ASSERT_QUIET(HOUR);
    ASSERT_STATUS("device_present", "mlx5_0", ABSENT);
}

START_TEST(a_lost_adapter_is_told_from_the_one_that_took_its_name_and_bus)
{
    struct part *first = begin("");

    first->absent = true;
    name_device(first + 1, "mlx5_0");
    reboot(MINUTE);
    run(10 * MINUTE);
    ASSERT_ONLY("device_present", "0000:1a:00.0", STATUS_CRITICAL);
    ASSERT_STATUS("device_present", "mlx5_0", STATUS_HEALTHY);
    ASSERT_SAYS("0000:1a:00.0 is gone; it was there before, as mlx5_0.");
    ASSERT_SAYS("run 'hca_exporter retire 0000:1a:00.0'.");
    clear("mlx5_0");
    configure("silences: [{device: mlx5_0}]");
    run(STEP);
    ASSERT_ONLY("device_present", "0000:1a:00.0", STATUS_CRITICAL);
    configure("");

    identify(first + 1, "0000:1a:00.0", "b", "28.39.1002");
    reboot(MINUTE);
    run(10 * MINUTE);
    ASSERT_ONLY("device_present", "0000:1a:00.0", STATUS_CRITICAL);
}

START_TEST(a_lost_adapter_can_be_retired_by_its_guid)
{
    struct part *first = prepare("");

    identify(first, "0000:1a:00.0", "0002:c903:0001:0001", "28.39.1002");
    restart();
    run(MINUTE);
    first->absent = true;
    run(10 * MINUTE);
    ASSERT_VERDICT(STATUS_CRITICAL);
    retire("0002:c903:0001:0001");
    ASSERT_QUIET(MINUTE);
}

START_TEST(history_stays_with_the_slots_when_cards_are_swapped)
{
    struct part *first = prepare("");

    set_down(first + 1);
    restart();
    run(MINUTE);
    identify(first, "0000:1a:00.0", "b", "28.39.1002");
    identify(first + 1, "0000:3b:00.0", "a", "28.39.1002");
    reboot(MINUTE);
    ASSERT_QUIET(HOUR);
}

START_TEST(a_slow_boot_keeps_its_grace_before_the_daemon_and_through_a_restart)
{
    struct part *first = begin("");

    set_down(first);
    sim.boot_id[0]++;
    sim.now = 10 * MINUTE;

    restart_as(true);
    ASSERT_VERDICT(STATUS_UNKNOWN);
    restart();
    ck_assert_int_eq(run(MINUTE), STATUS_HEALTHY);
    restart();
    ck_assert_int_eq(run(3 * MINUTE), STATUS_HEALTHY);
    ck_assert_int_eq(run(2 * MINUTE), STATUS_CRITICAL);
}

START_TEST(history_follows_an_adapter_through_any_one_change)
{
    static const char *const identities[][3] = {
        {"ibp26s0", "0000:1a:00.0", "a"}, /* renamed */
        {"ibp26s0", "0000:1a:00.0", "c"}, /* replaced */
        {"ibp27s0", "0000:1b:00.0", "c"}, /* renumbered */
        {"mlx5_0", "0000:1b:00.0", "d"},  /* replaced and renamed */
    };
    struct part *first = begin("");

    VALUE(first, "hca_port_link_downed_total")++;
    run(MINUTE);
    FOREACH (identity, identities) {
        name_device(first, (*identity)[0]);
        identify(first, (*identity)[1], (*identity)[2], "28.39.1002");
        if (identity != identities)
            reboot(MINUTE);
        run(10 * MINUTE);
        ck_assert_uint_eq(RAISED_COUNT, 1);
        ck_assert_str_eq(FINDINGS[0].check->name, "link_flap");
        ck_assert_str_eq(FINDINGS[0].device, (*identity)[0]);
    }
}

START_TEST(devices_without_an_address_of_their_own_are_kept_apart)
{
    prepare("");
    struct part *soft = add_adapter("rxe0", NULL, "r"), *twin = add_adapter("smi0", "0000:1a:00.0", "a");

    set_down(twin);
    LABELLED(twin, "hca_device_info", "pci_address", "0000:1a:00.0", "node_guid", "a") = 1;
    restart();
    /* The GUID of a software device follows its interface's address. */
    identify(soft, NULL, "s", "28.39.1002");
    reboot(MINUTE);
    ASSERT_QUIET(HOUR);
    name_device(soft, "soft0");
    ASSERT_QUIET(HOUR);
    sim.parts[0].absent = true;
    restart();
    run(MINUTE);
    ASSERT_ONLY("device_present", "mlx5_0", STATUS_CRITICAL);
}

START_TEST(a_sub_function_does_not_stand_in_for_its_parent)
{
    struct part *first = begin(""), *child = add_adapter("mlx5_2", NULL, NULL);

    make_virtual(child, "0000:1a:00.0");
    first->absent = true;
    ASSERT_HELD_THEN_RAISED("device_present", "mlx5_0", STATUS_CRITICAL);
}

START_TEST(a_device_given_to_vfio_is_no_fault_even_if_that_is_learnt_late)
{
    struct part *first = prepare("");

    make_slow(NODE, "driver", 4 * MINUTE);
    VALUE(NODE, "pci_bus_listed") = 1;
    restart();
    first->absent = true;
    KEYED(LABELLED(NODE, "pci_function", "pci_address", "0000:1a:00.0"), FUNCTION_PASSED_THROUGH) = 1;
    ASSERT_QUIET(HOUR);
    reboot(MINUTE);
    ASSERT_QUIET(HOUR);

    first[1].absent = true;
    BARE("0000:3b:00.0", "mlx5_core") = 1;
    run(6 * MINUTE);
    ASSERT_ONLY("device_present", "mlx5_1", STATUS_CRITICAL);
    ASSERT_SAYS("its driver still holds");
}

START_TEST(functions_that_join_a_bond_are_not_lost)
{
    struct part *first = prepare("");

    identify(first + 1, "0000:1a:00.1", "b", "28.39.1002");
    restart();
    first[1].absent = true;
    name_device(first, "mlx5_bond_0");
    KEYED(LABELLED(NODE, "pci_function", "pci_address", "0000:1a:00.1"), FUNCTION_IN_BOND) = 0;
    ASSERT_QUIET(HOUR);
}

START_TEST(an_excluded_device_is_not_lost_nor_forgotten)
{
    regex_t pattern;

    begin("expect: {ports: [{device: mlx5_0, state: active}]}")->absent = true;
    ck_assert_int_eq(regcomp(&pattern, "_0$", REG_EXTENDED), 0);
    sim.host.exclude = &pattern;
    restart();
    ASSERT_QUIET(HOUR);
    sim.host.exclude = NULL;
    regfree(&pattern);
    restart();
    run(MINUTE);
    ASSERT_ONLY("device_present", "mlx5_0", STATUS_CRITICAL);
}

START_TEST(a_diskless_node_says_which_devices_it_expects)
{
    begin("expect: {ports: [{device: mlx5_2, port: 1, state: active}, {device: mlx5_2, state: active}]}");
    ASSERT_ONLY("device_present", "mlx5_2", STATUS_CRITICAL);
    ASSERT_SAYS("expected by the configuration");
    add_adapter("mlx5_2", "0000:5e:00.0", "c");
    ASSERT_QUIET(MINUTE);
    configure("expect: {devices: 4}");
    run(10 * MINUTE);
    ASSERT_ONLY("device_present", "", STATUS_CRITICAL);
    configure("expect: {devices: 3}");
    ASSERT_QUIET(STEP);
}

START_TEST(what_lasts_only_through_the_boot_is_not_remembered)
{
    struct part *first = prepare("");

    sim.now = MINUTE;
    restart();
    run(2 * MINUTE);
    first->absent = true;
    set_down(first + 1);
    VALUE(first + 1, "hca_port_physical_state") = 3; /* Disabled */
    ASSERT_QUIET(HOUR);
}

START_TEST(an_infiniband_link_that_dies_in_the_first_minutes_is_found)
{
    struct part *first = prepare("");

    make_ethernet(first + 1);
    sim.now = MINUTE;
    restart();
    run(2 * MINUTE);
    set_down(first);
    run(MINUTE);
    ASSERT_VERDICT(STATUS_UNKNOWN);
    set_down(first + 1);
    run(3 * MINUTE);
    ASSERT_ONLY("port_state", "mlx5_0:1", STATUS_CRITICAL);
}

START_TEST(a_first_boot_is_not_healthy_before_a_port_is_up)
{
    struct part *first = prepare("");

    set_down(first);
    set_down(first + 1);
    first[0].absent = first[1].absent = true;
    BARE("0000:1a:00.0", "mlx5_core") = 1;
    sim.now = MINUTE;
    restart();
    ASSERT_VERDICT(STATUS_UNKNOWN);
    BARE("0000:1a:00.0", "mlx5_core") = NAN;
    load(first, 2);
    run(4 * MINUTE);
    ASSERT_VERDICT(STATUS_UNKNOWN);
    ASSERT_SAYS("no port is active yet");
    ASSERT_QUIET(2 * MINUTE);
}

START_TEST(a_steady_node_has_nothing_to_save)
{
    struct part *first = begin("");

    set_down(first);
    run(2 * MINUTE);
    sim.saved.size = 0;
    for (int i = 0; i < 100; i++) {
        VALUE(first + 1, "hca_port_receive_bytes_total") += 1e9;
        run(STEP);
        ck_assert_uint_eq(sim.saved.size, 0);
    }
}

START_TEST(any_run_of_harmless_events_gives_no_finding)
{
    struct part *first = begin("expect: {devices: 2, active_ports: 2}");
    char name[32];

    VALUE(first, "device_serial") = 1;
    VALUE(first + 1, "device_serial") = 2;
    run(STEP);
    for (int i = 0; i < 40; i++) {
        uint64_t event = random_below(5);

        snprintf(name, sizeof(name), "hca%d", i);
        if (event == 0)
            restart();
        if (event == 1)
            sim.wall_clock += (random_below(2000) - 1000) * HOUR;
        if (event == 2)
            name_device(first + random_below(2), name);
        if (event >= 3) {
            take_down(first, 2);
            if (event == 3)
                reboot(random_below(100) * MINUTE);
            ck_assert_int_eq(run(random_below(4 * MINUTE)), STATUS_HEALTHY);
            load(first, 2);
            bring_up(first, 2);
        }
        ASSERT_QUIET(random_below(10 * MINUTE));
    }
}

START_TEST(a_file_of_another_version_or_cut_short_is_refused)
{
    static const char newer[] = "{\"version\": 3}";
    const struct moment moment = {.boot_id = ""};
    struct history history = {0};

    begin("");
    for (size_t size = 0; size < sim.saved.size - 1; size++) {
        ck_assert_int_eq(history_decode(&history, &moment, sim.saved.data, size), -EBADMSG);
        ck_assert_uint_eq(history.records.size, 0);
    }
    ck_assert_int_eq(history_decode(&history, &moment, newer, strlen(newer)), -EPROTONOSUPPORT);
}

SUITE("history", a_normal_reboot_gives_no_finding, a_slow_boot_gets_its_whole_grace, a_driver_reload_gives_no_finding,
      a_dead_port_outlives_restarts_and_reboots, a_port_that_is_dead_after_a_reboot_gets_its_grace_and_no_more,
      a_device_that_keeps_being_reset_cannot_hide_in_its_grace,
      a_vanished_adapter_is_critical_until_it_is_back_or_retired,
      a_lost_adapter_is_told_from_the_one_that_took_its_name_and_bus, history_follows_an_adapter_through_any_one_change,
      a_lost_adapter_can_be_retired_by_its_guid, history_stays_with_the_slots_when_cards_are_swapped,
      a_slow_boot_keeps_its_grace_before_the_daemon_and_through_a_restart,
      devices_without_an_address_of_their_own_are_kept_apart, a_sub_function_does_not_stand_in_for_its_parent,
      a_device_given_to_vfio_is_no_fault_even_if_that_is_learnt_late, functions_that_join_a_bond_are_not_lost,
      an_excluded_device_is_not_lost_nor_forgotten, a_diskless_node_says_which_devices_it_expects,
      what_lasts_only_through_the_boot_is_not_remembered, an_infiniband_link_that_dies_in_the_first_minutes_is_found,
      a_first_boot_is_not_healthy_before_a_port_is_up, a_steady_node_has_nothing_to_save,
      any_run_of_harmless_events_gives_no_finding, a_file_of_another_version_or_cut_short_is_refused)
