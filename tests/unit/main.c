#include "tests/unit/suite.h"

#define TIMEOUT_SECONDS 120

static uint64_t random_state;

/* SplitMix64. */
uint64_t random_u64(void)
{
    uint64_t mixed = random_state += UINT64_C(0x9e3779b97f4a7c15);

    mixed = (mixed ^ mixed >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    mixed = (mixed ^ mixed >> 27) * UINT64_C(0x94d049bb133111eb);
    return mixed ^ mixed >> 31;
}

uint64_t random_below(uint64_t limit)
{
    return random_u64() % limit;
}

static void seed(void)
{
    const char *given = getenv("TEST_SEED");

    random_state = given ? strtoull(given, NULL, 0) : 1;
}

Suite *suite_of(const char *name, const TTest *const *tests)
{
    Suite *suite = suite_create(name);
    TCase *all = tcase_create(name);

    tcase_add_checked_fixture(all, seed, NULL);
    tcase_set_timeout(all, TIMEOUT_SECONDS);
    for (; *tests; tests++)
        tcase_add_test(all, *tests);
    suite_add_tcase(suite, all);
    return suite;
}

int main(void)
{
    SRunner *runner = srunner_create(make_suite());

    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
