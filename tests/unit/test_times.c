#include <stdio.h>

#include "lib/util/times.h"
#include "tests/unit/suite.h"

#define NEW_YEAR (1798761600 * SECOND)

static void set_zone(const char *zone)
{
    setenv("TZ", zone, 1);
    tzset();
}

START_TEST(dates_are_read_as_people_type_them)
{
    static const char *const good[] = {"2027-01-01 01:00",      " 2027-1-1  1:00:00 ",       "2027-01-01T01:00",
                                       "2027-01-01t00:00:00z",  "2026-12-31T19:00:00-05:00", "2027-01-01 00:00 UTC",
                                       "2027-01-01 05:30 +0530"};
    static const char *const bad[] = {
        "", "18:00", "01/02/2027", "2027-04-31", "2027-01-01 25:00", "2027-01-01 1", "2027-01-01 1:00 soon", "2h"};
    usec_t time;

    set_zone("CET-1CEST,M3.5.0,M10.5.0/3");
    FOREACH (text, good)
        ck_assert_msg(parse_date(*text, &time) == 0 && time == NEW_YEAR, "%s", *text);
    FOREACH (text, bad)
        ck_assert_msg(parse_date(*text, &time) < 0, "%s", *text);
    ck_assert(parse_date("2027-01-01", &time) == 0 && time == NEW_YEAR - HOUR);
}

START_TEST(a_date_that_is_printed_can_be_typed_back)
{
    set_zone("UTC0");
    for (int i = 0; i < 1000; i++) {
        usec_t time = (1 + random_below(4000000000)) * SECOND, again;

        ck_assert_int_eq(parse_date(DATE_TEXT(time), &again), 0);
        ck_assert_uint_eq(again, time);
    }
}

SUITE("times", dates_are_read_as_people_type_them, a_date_that_is_printed_can_be_typed_back)
