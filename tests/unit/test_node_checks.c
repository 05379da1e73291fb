/* The checks that go by a picture of the whole node: its functions, its pods, and its like adapters. */
#include "daemon/health/likeness.h"
#include "lib/node/pci_functions.h"
#include "tests/unit/simulation.h"

#define SERVICE(unit, state) LABELLED(NODE, "hca_service_state", "unit", unit, "state", state)
#define FIRST "0000:1a:00.0"
#define THIRD "0000:5c:00.0"

static void set_function(const char *address, enum function_use use)
{
    VALUE(NODE, "pci_bus_listed") = 1;
    KEYED(LABELLED(NODE, "pci_function", "pci_address", address), (int)use) = 1;
}

static void set_board(struct part *part, const char *board_id)
{
    LABELLED(part, "hca_device_info", "board_id", board_id, "node_guid", part->name) = 1;
}

START_TEST(a_link_at_half_its_best_is_a_finding_only_if_the_card_can_do_more)
{
    static const struct {
        const char *board_id, *best, *speed;
        unsigned lanes;
        const char *check;
    } cases[] = {
        {"NEW", "NDR", "NDR", 2, NULL},
        {"NEW", "NDR", "HDR", 4, NULL},
        {"NEW", "HDR", "EDR", 4, NULL},
        {"NEW", "NDR", "NDR", 1, "link_width"},
        {"NEW", "NDR", "EDR", 4, "link_speed"},
        {"NEW", "FDR10", "QDR", 4, "link_speed"},
        {"NEW", "QDR", "DDR", 4, "link_speed"},
        {"MT_0000000838", "NDR", "NDR", 2, "link_width"},
        {"MT_0000000838", "NDR", "HDR", 4, "link_speed"},
        /* Its twin runs at 4X NDR. */
        {"MT_1", "NDR", "NDR", 2, "link_width"},
    };
    struct part *first = prepare("");

    FOREACH (row, cases) {
        set_board(first, row->board_id);
        set_capability(first, row->best, row->best, 4);
        set_link(first, row->speed, row->lanes);
        sim.saved.size = 0;
        restart();
        run(MINUTE);
        if (row->check) {
            ASSERT_ONLY(row->check, "mlx5_0:1", STATUS_WARNING);
        } else {
            ASSERT_VERDICT(STATUS_HEALTHY);
            ASSERT_SAYS("a card sold for half the rate");
        }
    }
}

START_TEST(a_card_that_was_seen_faster_is_held_to_that_but_its_replacement_is_not)
{
    struct part *first = prepare("");

    LABELLED(first, "hca_device_info", "board_id", "NEW", "pci_address", FIRST, "node_guid", "a") = 1;
    restart();
    run(2 * MINUTE);
    set_link(first, "NDR", 2);
    reboot(MINUTE);
    run(10 * MINUTE);
    ASSERT_ONLY("link_width", "mlx5_0:1", STATUS_WARNING);

    LABELLED(first, "hca_device_info", "board_id", "HALF", "pci_address", FIRST, "node_guid", "c") = 1;
    reboot(MINUTE);
    ASSERT_QUIET(10 * MINUTE);
}

START_TEST(a_link_limited_on_purpose_may_be_slower_than_its_likes)
{
    struct part *first = prepare("");

    add_adapter("mlx5_2", THIRD, "c");
    add_adapter("mlx5_3", "0000:7d:00.0", "d");
    set_link(first, "HDR", 4);
    set_capability(first, "NDR", "HDR", 4);
    restart();
    ASSERT_QUIET(HOUR);
    /* Its switch port can do no more. */
    set_capability(first, "HDR", "HDR", 4);
    ASSERT_HELD_THEN_RAISED("link_speed", "mlx5_0:1", STATUS_WARNING);
}

START_TEST(a_lid_is_evidence_that_outlasts_the_boot_and_yields_to_retire)
{
    struct part *first = prepare("");

    set_down(first);
    VALUE(first, "hca_port_lid") = 9;
    restart();
    run(MINUTE);
    ASSERT_ONLY("port_state", "mlx5_0:1", STATUS_CRITICAL);
    VALUE(first, "hca_port_lid") = NAN;
    reboot(MINUTE);
    run(HOUR);
    ASSERT_ONLY("port_state", "mlx5_0:1", STATUS_CRITICAL);
    VALUE(first, "hca_port_lid") = 9;
    retire("mlx5_0:1");
    ASSERT_QUIET(HOUR);
}

START_TEST(a_dead_function_waits_for_its_driver_and_is_not_mended_by_lost_evidence)
{
    begin("");
    set_function(THIRD, FUNCTION_IDLE);
    ASSERT_PENDING(5 * MINUTE);
    run(MINUTE);
    ASSERT_ONLY("device_present", THIRD, STATUS_CRITICAL);

    NODE->stale = true;
    restart();
    run(HOUR);
    ASSERT_STATUS("device_present", THIRD, STATUS_CRITICAL);
    NODE->stale = false;
    LABELLED(NODE, "pci_function", "pci_address", THIRD) = NAN;
    run(HOUR);
    ASSERT_ONLY("device_present", THIRD, STATUS_CRITICAL);

    set_function(THIRD, FUNCTION_HAS_DEVICE);
    add_adapter("mlx5_2", THIRD, "c");
    ASSERT_QUIET(HOUR);
}

START_TEST(a_function_whose_driver_comes_late_in_the_boot_is_no_fault)
{
    prepare("");
    set_function(THIRD, FUNCTION_IDLE);
    reboot(MINUTE);
    ASSERT_PENDING(4 * MINUTE);
    set_function(THIRD, FUNCTION_HAS_DEVICE);
    add_adapter("mlx5_2", THIRD, "c");
    ASSERT_QUIET(HOUR);
}

START_TEST(pods_may_come_and_go_but_take_no_finding_with_them)
{
    struct part *first = begin("expect: {devices: 2, active_ports: 2}");

    for (int pod = 0; pod < 10; pod++) {
        first->absent = true;
        set_function(FIRST, FUNCTION_IN_POD);
        ASSERT_QUIET(20 * MINUTE);
        restart();
        ASSERT_QUIET(STEP);
        first->absent = false;
        set_function(FIRST, FUNCTION_HAS_DEVICE);
        ASSERT_QUIET(20 * MINUTE);
    }
    VALUE(first, "hca_port_link_downed_total")++;
    run(MINUTE);
    first->absent = true;
    set_function(FIRST, FUNCTION_IN_POD);
    run(HOUR);
    ASSERT_ONLY("link_flap", "mlx5_0:1", STATUS_WARNING);
}

START_TEST(a_card_of_another_kind_in_a_virtual_machine_makes_up_for_no_rail)
{
    prepare("expect: {devices: 3}");
    KEYED(LABELLED(NODE, "pci_function", "pci_address", FIRST, "model", "rail"), FUNCTION_HAS_DEVICE) = 1;
    KEYED(LABELLED(NODE, "pci_function", "pci_address", THIRD, "model", "other"), FUNCTION_PASSED_THROUGH) = 0;
    restart_as(true);
    ASSERT_ONLY("device_present", "", STATUS_CRITICAL);
    KEYED(LABELLED(NODE, "pci_function", "pci_address", "0000:7d:00.0", "model", "rail"), FUNCTION_PASSED_THROUGH) = 1;
    restart_as(true);
    ASSERT_VERDICT(STATUS_HEALTHY);
}

START_TEST(a_failed_openibd_is_critical_only_without_usable_devices)
{
    struct part *first = begin("");

    LABELLED(NODE, "hca_driver_info", "stack", "ofed") = 1;
    SERVICE("openibd.service", "failed") = 1;
    ASSERT_HELD_THEN_RAISED("driver", "", STATUS_WARNING);
    VALUE(NODE, "driver_has_uverbs") = 0;
    run(MINUTE);
    ASSERT_ONLY("driver", "", STATUS_CRITICAL);
    VALUE(NODE, "driver_has_uverbs") = NAN;
    run(MINUTE);
    ASSERT_ONLY("driver", "", STATUS_WARNING);
    first->absent = true;
    run(MINUTE);
    ASSERT_STATUS("driver", "", STATUS_CRITICAL);
}

START_TEST(a_list_of_uverbs_nodes_that_is_older_than_a_name_blames_nobody)
{
    struct part *first = prepare("hold: 0\ngrace: 0");

    make_slow(NODE, "driver", HOUR);
    VALUE(NODE, "driver_has_uverbs") = 1;
    LABELLED(NODE, "uverbs_node", "ibdev", "mlx5_0") = 1;
    LABELLED(NODE, "uverbs_node", "ibdev", "mlx5_1") = 1;
    restart();
    ASSERT_QUIET(MINUTE);
    name_device(first, "ibp26s0");
    LABELLED(NODE, "uverbs_node", "ibdev", "ibp26s0") = 1;
    ASSERT_QUIET(MINUTE);
    name_device(first, "lost");
    run(MINUTE);
    ASSERT_ONLY("verbs_access", "lost:1", STATUS_CRITICAL);
}

START_TEST(a_nonfatal_pcie_error_counts_though_the_device_is_made_anew)
{
    struct part *first = prepare("");

    LABELLED(first, "hca_pcie_errors_total", "severity", "fatal") = 0;
    VALUE(first, "pcie_serious_errors") = 0;
    reboot(MINUTE);
    VALUE(first, "pcie_serious_errors")++;
    ASSERT_QUIET(HOUR);
    /* An unsupported request, as the driver is loaded again. */
    name_device(first, "mlx5_0");
    LABELLED(first, "hca_pcie_errors_total", "severity", "nonfatal")++;
    ASSERT_QUIET(HOUR);

    name_device(first, "mlx5_0");
    VALUE(first, "pcie_serious_errors")++;
    run(STEP);
    ASSERT_ONLY("pcie_errors", "mlx5_0", STATUS_CRITICAL);
}

START_TEST(a_probe_that_fails_twice_running_warns)
{
    struct part *first = begin("");

    VALUE(first, "hca_probe_success") = 0;
    VALUE(first, "hca_probe_timestamp_seconds") = 1;
    ASSERT_QUIET(HOUR);
    VALUE(first, "hca_probe_timestamp_seconds")++;
    run(STEP);
    ASSERT_ONLY("loopback_bandwidth", "mlx5_0:1", STATUS_WARNING);
    ASSERT_SAYS("hca_exporter probe mlx5_0:1");
}

START_TEST(an_adapter_that_gave_up_pausing_warns)
{
    struct part *first = prepare("");

    make_ethernet(first);
    LABELLED(first, "hca_port_pause_transmitted_seconds_total", "priority", "3") = 0;
    VALUE(first, "hca_port_pause_storm_errors_total") = 4;
    restart();
    ASSERT_QUIET(HOUR);
    VALUE(first, "hca_port_pause_storm_errors_total")++;
    ck_assert_int_eq(run(2 * MINUTE), STATUS_WARNING);
}

static struct opinion given(const struct device_facts *device, UNUSED const struct port_facts *port, const void *votes)
{
    return NUMBER_OPINION(((const double *)votes)[device->name[0] - 'a']);
}

START_TEST(a_majority_is_clear_exactly_when_over_two_thirds_agree)
{
    for (int trial = 0; trial < 5000; trial++) {
        struct device_facts devices[12] = {0};
        char names[LENGTH(devices)][2] = {0};
        double votes[LENGTH(devices)];
        struct facts facts = {.devices = devices, .device_count = 1 + random_below(LENGTH(devices))};
        size_t counts[4] = {0}, most = 0;

        for (size_t i = 0; i < facts.device_count; i++) {
            size_t choice = random_below(2) ? 1 : random_below(LENGTH(counts));

            names[i][0] = (char)('a' + i);
            devices[i] = (struct device_facts){names[i], .board_id = "X"};
            votes[i] = choice == 0 ? NAN : (double)choice;
            counts[choice]++;
            most = choice == 0 ? most : MAX(most, counts[choice]);
        }

        struct majority found = find_majority(&(struct subject){.facts = &facts, .device = devices}, given, votes);
        ck_assert_uint_eq(found.voters, facts.device_count - counts[0]);
        ck_assert(found.is_clear == (3 * most > 2 * found.voters));
        ck_assert(found.is_dissenting == (found.is_clear && is_known(votes[0]) && counts[(size_t)votes[0]] < most));
    }
}

SUITE("node checks", a_nonfatal_pcie_error_counts_though_the_device_is_made_anew,
      a_probe_that_fails_twice_running_warns, an_adapter_that_gave_up_pausing_warns,
      a_link_at_half_its_best_is_a_finding_only_if_the_card_can_do_more,
      a_card_that_was_seen_faster_is_held_to_that_but_its_replacement_is_not,
      a_link_limited_on_purpose_may_be_slower_than_its_likes,
      a_lid_is_evidence_that_outlasts_the_boot_and_yields_to_retire,
      a_dead_function_waits_for_its_driver_and_is_not_mended_by_lost_evidence,
      a_function_whose_driver_comes_late_in_the_boot_is_no_fault, pods_may_come_and_go_but_take_no_finding_with_them,
      a_card_of_another_kind_in_a_virtual_machine_makes_up_for_no_rail,
      a_failed_openibd_is_critical_only_without_usable_devices,
      a_list_of_uverbs_nodes_that_is_older_than_a_name_blames_nobody,
      a_majority_is_clear_exactly_when_over_two_thirds_agree)
