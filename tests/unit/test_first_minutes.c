/* What goes wrong, or only seems to, just after a boot or a driver load, and on a node that has no history yet. */
#include "lib/node/pci_functions.h"
#include "tests/unit/simulation.h"

#define FIRST "0000:1a:00.0"

/* As on a diskless node. */
static void boot_without_history(void)
{
    sim.saved.size = 0;
    reboot(MINUTE);
}

static void remake(struct part *part)
{
    part->absent = true;
    run(2 * STEP);
    name_device(part, part->name);
    part->absent = false;
    run(2 * STEP);
}

START_TEST(losing_its_link_does_not_mend_a_port_that_no_manager_reached)
{
    struct part *first = prepare("");

    VALUE(first, "hca_port_state") = VALUE(first + 1, "hca_port_state") = PORT_INIT;
    restart();
    run(MINUTE);
    ck_assert_uint_eq(RAISED_COUNT, 2);
    restart();
    set_down(first);
    set_down(first + 1);
    run(HOUR);
    ck_assert_uint_eq(RAISED_COUNT, 2);
    VALUE(first + 1, "hca_port_physical_state") = PHYSICAL_DISABLED;
    run(STEP);
    ASSERT_ONLY("port_state", "mlx5_0:1", STATUS_CRITICAL);
    ASSERT_SAYS("run 'hca_exporter retire mlx5_0:1'");
    retire("mlx5_0:1");
    ASSERT_QUIET(MINUTE);
}

START_TEST(an_ethernet_port_does_not_vouch_for_rails_that_are_still_training)
{
    struct part *first = prepare("");

    make_ethernet(first);
    set_down(first + 1);
    boot_without_history();
    run(2 * MINUTE);
    ASSERT_VERDICT(STATUS_UNKNOWN);
    ASSERT_SAYS("no InfiniBand port is active yet");

    /* It turns out to be unused, and the next boot knows that. */
    ASSERT_QUIET(4 * MINUTE);
    reboot(MINUTE);
    ASSERT_VERDICT(STATUS_HEALTHY);
}

START_TEST(an_adapter_that_falls_off_the_bus_in_its_first_minutes_is_missed)
{
    struct part *first = prepare("");

    VALUE(NODE, "pci_bus_listed") = 1;
    KEYED(LABELLED(NODE, "pci_function", "pci_address", FIRST), FUNCTION_HAS_DEVICE) = 1;
    make_slow(NODE, "driver", HOUR);
    boot_without_history();
    ASSERT_QUIET(MINUTE);
    first->absent = true;
    LABELLED(NODE, "pci_function", "pci_address", FIRST) = NAN;
    ASSERT_PENDING(STEP);
    run(MINUTE);
    ASSERT_ONLY("device_present", "mlx5_0", STATUS_CRITICAL);
    ASSERT_SAYS("is gone");
}

START_TEST(a_restart_in_the_first_minutes_forgets_nothing)
{
    struct part *first = prepare("");

    boot_without_history();
    run(MINUTE);
    set_down(first);
    set_down(first + 1);
    run(STEP);
    retire("mlx5_1:1");
    VALUE(first + 1, "hca_port_state") = PORT_INIT;
    restart();
    run(6 * MINUTE);
    ASSERT_ONLY("port_state", "mlx5_0:1", STATUS_CRITICAL);
}

START_TEST(a_driver_that_was_loaded_while_the_daemon_was_stopped_gets_its_grace)
{
    struct part *first = prepare("");

    VALUE(first, "device_serial") = 7;
    restart();
    run(MINUTE);
    VALUE(first, "device_serial") = 8;
    set_down(first);
    restart();
    ASSERT_PENDING(4 * MINUTE);
    restart();
    run(2 * MINUTE);
    ASSERT_ONLY("port_state", "mlx5_0:1", STATUS_CRITICAL);

    /* A daemon that starts late in a boot gives none. */
    VALUE(first, "device_serial") = 9;
    set_down(first + 1);
    sim.boot_id[0]++;
    restart();
    run(MINUTE);
    ck_assert_uint_eq(RAISED_COUNT, 2);
}

START_TEST(a_device_that_each_boot_makes_anew_does_not_keep_vanishing)
{
    struct part *first = begin("");

    for (int boot = 0; boot < 5; boot++) {
        reboot(MINUTE);
        remake(first);
        ASSERT_QUIET(20 * MINUTE);
    }
    remake(first);
    remake(first);
    ASSERT_ONLY("device_present", "mlx5_0", STATUS_WARNING);
    reboot(MINUTE);
    ASSERT_ONLY("device_present", "mlx5_0", STATUS_WARNING);
}

START_TEST(a_retired_adapter_that_cannot_be_read_does_not_excuse_a_short_count)
{
    struct part *first = begin("expect: {active_ports: 2}");

    first->hangs = true;
    run(MINUTE);
    retire("mlx5_0");
    run(MINUTE);
    ASSERT_ONLY("port_state", "", STATUS_CRITICAL);
}

START_TEST(a_count_that_may_be_short_is_in_doubt)
{
    struct part *first = begin("expect: {active_ports: 2}\nsilences: [{device: mlx5_0}]");

    first->stale = true;
    set_down(first + 1);
    run(STEP);
    retire("mlx5_1:1");
    run(MINUTE);
    ASSERT_VERDICT(STATUS_UNKNOWN);
}

SUITE("first_minutes", losing_its_link_does_not_mend_a_port_that_no_manager_reached,
      an_ethernet_port_does_not_vouch_for_rails_that_are_still_training,
      an_adapter_that_falls_off_the_bus_in_its_first_minutes_is_missed, a_restart_in_the_first_minutes_forgets_nothing,
      a_driver_that_was_loaded_while_the_daemon_was_stopped_gets_its_grace,
      a_device_that_each_boot_makes_anew_does_not_keep_vanishing,
      a_retired_adapter_that_cannot_be_read_does_not_excuse_a_short_count, a_count_that_may_be_short_is_in_doubt)
