#include "lib/node/mlx4.h"
#include "tests/unit/suite.h"

START_TEST(left_to_itself_a_driver_covers_twice_the_ram_within_its_bounds)
{
    for (int trial = 0; trial < 20000; trial++) {
        struct mlx4_parameters parameters = {random_below(8), random_below(2)};
        /* A whole number of segments, since the drivers round down to one. */
        uint64_t ram = random_below(UINT64_C(1) << random_below(30)) << 6, pages = 0;
        uint64_t least = UINT64_C(1) << (parameters.has_log_num_mtt ? 20 : 20 + parameters.log_mtts_per_seg);
        uint64_t most = UINT64_C(1) << (parameters.has_log_num_mtt ? 30 : 31);

        if (mlx4_registerable_pages(&parameters, ram, &pages) < 0 || !powerof2(pages) || pages < least ||
            pages > most || (pages < most && pages < 2 * ram) || (pages > least && pages >= 4 * ram))
            ck_abort_msg("%ju pages for %ju of RAM", (uintmax_t)pages, (uintmax_t)ram);
    }
}

START_TEST(a_size_set_by_hand_ignores_the_ram)
{
    uint64_t pages = 0;

    ck_assert_int_eq(mlx4_registerable_pages(&(struct mlx4_parameters){7, true, 30}, random_u64(), &pages), 0);
    ck_assert_uint_eq(pages, UINT64_C(1) << 37);
}

SUITE("mlx4", left_to_itself_a_driver_covers_twice_the_ram_within_its_bounds, a_size_set_by_hand_ignores_the_ram)
