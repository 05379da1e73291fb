#include <stdio.h>

#include "lib/util/units.h"
#include "tests/unit/suite.h"

START_TEST(durations_are_read_as_people_type_them)
{
    static const struct {
        const char *text;
        usec_t value;
    } cases[] = {
        {"100ms", 100 * MILLISECOND}, {"5s", 5 * SECOND},         {" 5 S ", 5 * SECOND},
        {"1.5m", 90 * SECOND},        {"1h30m", 90 * MINUTE},     {"2 Minutes", 2 * MINUTE},
        {"0.1s", 100 * MILLISECOND},  {"1d 12 hours", 36 * HOUR}, {"0", 0},
    };

    FOREACH (known, cases) {
        usec_t value = 1;

        ck_assert_msg(parse_duration(known->text, &value) == 0, "refused '%s'", known->text);
        ck_assert_uint_eq(value, known->value);
    }
}

START_TEST(doubtful_durations_are_refused)
{
    static const char *const bad[] = {"", "5", "s", "-5s", "5x", "1e3s", "infs", "0x10s", "1..5s", "1m5", "9999999d"};
    usec_t value;

    FOREACH (text, bad)
        ck_assert_msg(parse_duration(*text, &value) < 0, "took '%s'", *text);
}

START_TEST(the_parts_of_a_duration_add_up)
{
    for (int trial = 0; trial < 5000; trial++) {
        uint64_t hours = random_below(100), seconds = random_below(5000), thousandths = random_below(1000);
        usec_t value = 0;
        char text[64];

        snprintf(text, sizeof(text), "%juh%ju.%03jus", hours, seconds, thousandths);
        if (parse_duration(text, &value) < 0 || value != hours * HOUR + seconds * SECOND + thousandths * MILLISECOND)
            ck_abort_msg("misread %s", text);
    }
}

SUITE("duration", durations_are_read_as_people_type_them, doubtful_durations_are_refused,
      the_parts_of_a_duration_add_up)
