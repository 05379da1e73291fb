#include <errno.h>
#include <limits.h>

#include "lib/rdma/nldev.h"
#include "tests/unit/suite.h"

START_TEST(a_dump_that_fails_half_way_is_an_error)
{
    static const int endings[][2] = {{0, 1}, {-EIO, -EIO}, {INT_MIN, -EBADMSG}};

    FOREACH (ending, endings) {
        struct {
            struct nlmsghdr header;
            int status;
        } done = {{sizeof(done), NLMSG_DONE}, (*ending)[0]};

        ck_assert_int_eq(nldev_take_replies(&done, sizeof(done), 1, &(struct nldev_reader){0}), (*ending)[1]);
    }
}

START_TEST(a_length_that_looks_negative_is_not_followed)
{
    const struct nlmsghdr huge = {UINT32_C(1) << 31, NLMSG_NOOP};

    ck_assert_int_eq(nldev_take_replies(&huge, sizeof(huge), 1, &(struct nldev_reader){0}), -EBADMSG);
}

SUITE("nldev", a_dump_that_fails_half_way_is_an_error, a_length_that_looks_negative_is_not_followed)
