#include "lib/metrics/counter.h"
#include "tests/unit/suite.h"

#define TOP (UINT64_C(1) << 32)

static uint64_t total_after(uint64_t first, uint64_t second, unsigned wrap_bits)
{
    struct counter counter = {0};

    ck_assert_uint_eq(counter_update(&counter, first, wrap_bits), first);
    return counter_update(&counter, second, wrap_bits);
}

START_TEST(a_wrap_loses_nothing)
{
    ck_assert_uint_eq(total_after(TOP - 10, 5, 32), TOP + 5);
    ck_assert_uint_eq(total_after(4000000000, 100, 32), TOP + 100);
    ck_assert_uint_eq(total_after(3500000000, 200000000, 32), TOP + 200000000);
    ck_assert_uint_eq(total_after(65530, 3, 16), 65539);
}

START_TEST(a_reset_invents_nothing)
{
    ck_assert_uint_eq(total_after(1000, 10, 32), 1010);
    ck_assert_uint_eq(total_after(3000000000, 5, 32), 3000000005);
    ck_assert_uint_eq(total_after(TOP - 10, 5, NEVER_WRAPS), TOP - 5);
    /* It was never a 32-bit counter. */
    ck_assert_uint_eq(total_after(TOP + 7, 5, 32), TOP + 12);
}

START_TEST(another_source_adds_only_its_own_increase)
{
    struct counter counter = {0};

    ck_assert_uint_eq(counter_rebase(&counter, 100), 100);
    ck_assert_uint_eq(counter_rebase(&counter, 70000), 100);
    ck_assert_uint_eq(counter_update(&counter, 70003, NEVER_WRAPS), 103);
}

START_TEST(a_steady_counter_is_followed_through_any_number_of_wraps)
{
    for (int trial = 0; trial < 2000; trial++) {
        struct counter counter = {0};
        uint64_t truth = random_below(TOP / 4), pace = 1 + random_below(TOP / 2);

        for (int poll = 0; poll < 100; poll++) {
            if (counter_update(&counter, truth % TOP, 32) != truth)
                ck_abort_msg("lost count at pace %ju", (uintmax_t)pace);
            truth += pace + random_below(pace / 2 + 1);
            if (poll == 0)
                truth = MIN(truth, TOP - 1);
        }
    }
}

START_TEST(a_total_never_falls_and_never_passes_the_truth_across_resets)
{
    struct counter counter = {0};
    uint64_t truth = 0, reading = 0, last = 0;

    for (int poll = 0; poll < 200000; poll++) {
        uint64_t step = random_below(100000);

        truth += step;
        reading = random_below(50) == 0 ? random_below(step + 1) : reading + step;
        uint64_t total = counter_update(&counter, reading, 32);
        if (total < last || total > truth)
            ck_abort_msg("total %ju after %ju, with %ju counted", (uintmax_t)total, (uintmax_t)last, (uintmax_t)truth);
        last = total;
    }
    ck_assert_uint_gt(last, truth / 100 * 95);
}

SUITE("counter", a_wrap_loses_nothing, a_reset_invents_nothing, another_source_adds_only_its_own_increase,
      a_steady_counter_is_followed_through_any_number_of_wraps,
      a_total_never_falls_and_never_passes_the_truth_across_resets)
