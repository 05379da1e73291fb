#include <stdio.h>

#include "lib/rdma/link.h"
#include "tests/unit/suite.h"

START_TEST(data_rates_allow_for_the_encoding)
{
    static const double gigabits_at_4x[SPEED_UNKNOWN] = {8, 16, 32, 40, 54.5454545, 100, 200, 400, 800};

    for (enum link_speed speed = SPEED_SDR; speed < SPEED_UNKNOWN; speed++)
        ck_assert_double_eq_tol(link_data_rate(speed, 4) * 8 / 1e9, gigabits_at_4x[speed], 1e-6);
}

START_TEST(every_rate_that_the_kernel_prints_reads_back)
{
    static const unsigned tenths_per_lane[SPEED_UNKNOWN] = {25, 50, 100, 100, 140, 250, 500, 1000, 2000};
    static const unsigned widths[] = {1, 2, 4, 8, 12};

    for (enum link_speed speed = SPEED_SDR; speed < SPEED_UNKNOWN; speed++)
        FOREACH (lanes, widths) {
            unsigned tenths = tenths_per_lane[speed] * *lanes;
            struct nominal_rate rate;
            char text[64];

            snprintf(text, sizeof(text), "%u%s Gb/sec (%uX %s)", tenths / 10, tenths % 10 ? ".5" : "", *lanes,
                     link_speed_name(speed));
            ck_assert_int_eq(link_parse_rate(text, &rate), 0);
            ck_assert_int_eq(rate.speed, speed);
            ck_assert_uint_eq(rate.lanes, *lanes);
            ck_assert_double_eq(rate.bytes_per_second, tenths * 12.5e6);
        }
}

START_TEST(old_and_future_forms_are_read)
{
    struct nominal_rate rate;

    ck_assert_int_eq(link_parse_rate("10 Gb/sec (4X)", &rate), 0);
    ck_assert_int_eq(rate.speed, SPEED_SDR);
    ck_assert_int_eq(link_parse_rate("0 GB/sec", &rate), 0);
    ck_assert_uint_eq(rate.lanes, 0);
    ck_assert_int_eq(link_parse_rate("1600 Gb/sec (4X GDR)", &rate), 0);
    ck_assert_int_eq(rate.speed, SPEED_UNKNOWN);
    ck_assert_double_eq(rate.bytes_per_second, 200e9);
}

START_TEST(malformed_rates_are_refused)
{
    static const char *const bad[] = {
        "",
        "fast",
        "-40 Gb/sec",
        "nan Gb/sec",
        "40",
        "40 Mb/sec",
        "40 Gb/sec (4X QDR",
        "40 Gb/sec (0X QDR)",
        "40 Gb/sec (4X QDR) x",
    };
    struct nominal_rate rate;

    FOREACH (text, bad)
        ck_assert_msg(link_parse_rate(*text, &rate) < 0, "took '%s'", *text);
}

SUITE("rate", data_rates_allow_for_the_encoding, every_rate_that_the_kernel_prints_reads_back,
      old_and_future_forms_are_read, malformed_rates_are_refused)
