#include "lib/node/pcie.h"
#include "tests/unit/suite.h"

static double gigabits(double bytes)
{
    return bytes * 8 / 1e9;
}

START_TEST(speeds_are_read_in_both_spellings)
{
    static const struct {
        const char *text, *old_text;
        double gigabits;
    } speeds[] = {
        {"2.5 GT/s PCIe", "2.5 GT/s", 2},      {"5.0 GT/s PCIe", "5 GT/s", 4},
        {"8.0 GT/s PCIe", "8 GT/s", 7.877},    {"16.0 GT/s PCIe", "16 GT/s", 15.754},
        {"32.0 GT/s PCIe", "32 GT/s", 31.508}, {"64.0 GT/s PCIe", "64 GT/s", 64},
        {"Unknown", "Unknown speed", 0},       {"25 GT/s", "", 0},
    };

    FOREACH (speed, speeds) {
        ck_assert_double_eq_tol(gigabits(pcie_parse_speed(speed->text)), speed->gigabits, 0.001);
        ck_assert_double_eq_tol(gigabits(pcie_parse_speed(speed->old_text)), speed->gigabits, 0.001);
    }
}

static double usable(const char *speed, unsigned lanes)
{
    return gigabits(pcie_usable_rate(pcie_rate((struct pcie_link){pcie_parse_speed(speed), lanes})));
}

START_TEST(about_nine_tenths_are_usable)
{
    ck_assert_double_eq_tol(usable("5 GT/s", 8), 29, 0.5);
    ck_assert_double_eq_tol(usable("8 GT/s", 8), 56, 0.5);
    ck_assert_double_eq_tol(usable("16 GT/s", 16), 226, 0.5);
    ck_assert_double_eq_tol(usable("32 GT/s", 16), 451, 0.5);
    ck_assert_double_eq(usable("Unknown", 16), 0);
}

START_TEST(only_functions_have_addresses)
{
    ck_assert(is_pci_address("0000:3b:00.0") && is_pci_address("10000:e1:1f.7"));
    ck_assert(!is_pci_address("pci0000:3a") && !is_pci_address("0000:00:01.0:pcie002") && !is_pci_address(""));
}

SUITE("pcie", speeds_are_read_in_both_spellings, about_nine_tenths_are_usable, only_functions_have_addresses)
