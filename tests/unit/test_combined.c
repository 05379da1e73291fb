#include "lib/net/combined.h"
#include "tests/unit/suite.h"

#define UPDATE(counter, how, ...)                                                                                      \
    combined_update(counter, (const struct part[]){__VA_ARGS__}, LENGTH(((const struct part[]){__VA_ARGS__})), how, 32)

START_TEST(it_starts_at_the_hardware_value_and_follows_the_busiest)
{
    struct combined sum = {0}, largest = {0};

    ck_assert(!UPDATE(&sum, SUM, {1, false, 0}));
    ck_assert(UPDATE(&sum, SUM, {1, true, 10}, {2, true, 30}));
    ck_assert_uint_eq(combined_total(&sum), 40);

    UPDATE(&largest, LARGEST, {1, true, 10}, {2, true, 30});
    UPDATE(&largest, LARGEST, {1, true, 17}, {2, true, 32});
    ck_assert_uint_eq(combined_total(&largest), 37);
}

START_TEST(a_missed_reading_or_a_wrap_loses_nothing)
{
    struct combined sum = {0};

    UPDATE(&sum, SUM, {1, true, UINT32_MAX}, {2, true, 5});
    UPDATE(&sum, SUM, {1, true, 2}, {2, false, 0});
    UPDATE(&sum, SUM, {2, true, 9}, {1, true, 2});
    ck_assert_uint_eq(combined_total(&sum), UINT32_MAX + UINT64_C(3) + 9);
}

START_TEST(it_counts_exactly_what_members_count_while_they_belong)
{
    uint64_t hardware[MAX_PHYSICAL_INTERFACES] = {0}, expected = 0, belonged = 0x1;
    struct combined sum = {0};

    UPDATE(&sum, SUM, {1, true, 0});
    for (int round = 0; round < 10000; round++) {
        struct part parts[MAX_PHYSICAL_INTERFACES];
        uint64_t belongs = random_u64();
        size_t count = 0;

        for (uint32_t i = 0; i < LENGTH(hardware); i++) {
            uint64_t step = random_below(1000);

            hardware[i] += step;
            expected += (belongs & belonged) >> i & 1 ? step : 0;
            if (belongs >> i & 1)
                parts[count++] = (struct part){i + 1, true, hardware[i]};
        }
        belonged = belongs;
        combined_update(&sum, parts, count, SUM, NEVER_WRAPS);
        ck_assert_uint_eq(combined_total(&sum), expected);
    }
}

SUITE("combined", it_starts_at_the_hardware_value_and_follows_the_busiest, a_missed_reading_or_a_wrap_loses_nothing,
      it_counts_exactly_what_members_count_while_they_belong)
