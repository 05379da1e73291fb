#include <errno.h>

#include "lib/util/backoff.h"
#include "tests/unit/suite.h"

START_TEST(what_keeps_failing_is_tried_ever_more_rarely_until_the_device_recovers)
{
    static const uint64_t expected[] = {1, 2, 4, 8, 16, 32, 64, 96};
    struct backoff backoff = {0};
    struct rounds rounds = {0};
    size_t tries = 0;

    for (rounds.current = 1; rounds.current < 100; rounds.current++)
        if (backoff_check(&backoff, &rounds) == 0) {
            ck_assert_uint_lt(tries, LENGTH(expected));
            ck_assert_uint_eq(rounds.current, expected[tries++]);
            backoff_record(&backoff, &rounds, -EIO, LONGEST_BACKOFF);
        }
    ck_assert_uint_eq(tries, LENGTH(expected));
    ck_assert_int_eq(backoff_check(&backoff, &rounds), -EIO);
    rounds.forgiven = rounds.current;
    ck_assert_int_eq(backoff_check(&backoff, &rounds), 0);
}

SUITE("backoff", what_keeps_failing_is_tried_ever_more_rarely_until_the_device_recovers)
