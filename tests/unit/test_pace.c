#include "lib/util/pace.h"
#include "tests/unit/suite.h"

static unsigned times_due(usec_t interval)
{
    struct pace pace = {0};
    unsigned count = 0;

    for (unsigned run = 0; run < 120; run++)
        count += pace_is_due(&pace, HOUR + run * interval, 12);
    return count;
}

START_TEST(work_follows_fast_polls_and_does_not_wait_for_slow_ones)
{
    ck_assert_uint_eq(times_due(100 * MILLISECOND), 10);
    ck_assert_uint_eq(times_due(5 * SECOND), 10);
    ck_assert_uint_eq(times_due(30 * SECOND), 60);
    ck_assert_uint_eq(times_due(HOUR), 120);
}

SUITE("pace", work_follows_fast_polls_and_does_not_wait_for_slow_ones)
