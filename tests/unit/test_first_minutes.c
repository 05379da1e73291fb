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

SUITE("first_minutes", an_adapter_that_falls_off_the_bus_in_its_first_minutes_is_missed,
      a_device_that_each_boot_makes_anew_does_not_keep_vanishing)
