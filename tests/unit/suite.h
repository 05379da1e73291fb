/* Each unit test program defines its suite, and main.c runs it. */
#pragma once

#include <check.h>

#include "lib/util/base.h"

Suite *make_suite(void);

/* Defines make_suite() from START_TEST names. */
#define SUITE(name, ...)                                                                                               \
    Suite *make_suite(void)                                                                                            \
    {                                                                                                                  \
        return suite_of(name, (const TTest *const[]){__VA_ARGS__, NULL});                                              \
    }
Suite *suite_of(const char *name, const TTest *const *tests);

/* For property tests. Every test starts from the same seed, or from TEST_SEED in the environment. */
uint64_t random_u64(void);
uint64_t random_below(uint64_t limit);
