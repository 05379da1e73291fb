#include "daemon/poll/descriptors.h"
#include "tests/unit/suite.h"

START_TEST(kept_files_pin_the_same_kernel_memory_whatever_the_page_size)
{
    ck_assert_uint_eq(kept_file_budget(65536, 4096), 32768);
    ck_assert_uint_eq(kept_file_budget(65536, 65536), 2048);
    ck_assert_uint_eq(kept_file_budget(1024, 65536), 384);
    ck_assert_uint_eq(kept_file_budget(256, 4096), 0);
}

SUITE("descriptors", kept_files_pin_the_same_kernel_memory_whatever_the_page_size)
