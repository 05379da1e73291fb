#include <errno.h>
#include <linux/dcbnl.h>

#include "lib/net/dcb.h"
#include "lib/rdma/gid.h"
#include "lib/util/columns.h"
#include "lib/util/units.h"
#include "tests/unit/suite.h"

START_TEST(the_roce_mtu_is_the_largest_that_fits)
{
    static const unsigned cases[][2] = {{9000, 4096}, {4192, 4096}, {4191, 2048}, {1500, 1024}, {352, 256}, {351, 0}};

    FOREACH (pair, cases)
        ck_assert_uint_eq(roce_mtu((*pair)[0]), (*pair)[1]);
}

START_TEST(priorities_are_listed)
{
    char text[PRIORITY_LIST_SIZE];

    priorities_format(0, text);
    ck_assert_str_eq(text, "none");
    priorities_format(0x18, text);
    ck_assert_str_eq(text, "3,4");
    priorities_format(0xff, text);
    ck_assert_str_eq(text, "0,1,2,3,4,5,6,7");
}

static struct nlmsghdr *make_reply(void *room, size_t pfc_size, uint8_t selector)
{
    struct nlmsghdr *message = mnl_nlmsg_put_header(room);
    struct nlattr *ieee = mnl_attr_nest_start(message, DCB_ATTR_IEEE);

    mnl_attr_put(message, DCB_ATTR_IEEE_PFC, pfc_size, &(struct ieee_pfc){.pfc_cap = 8, .pfc_en = 0x08});
    struct nlattr *table = mnl_attr_nest_start(message, DCB_ATTR_IEEE_APP_TABLE);
    mnl_attr_put(message, DCB_ATTR_IEEE_APP, sizeof(struct dcb_app), &(struct dcb_app){selector, 3, 26});
    mnl_attr_nest_end(message, table);
    mnl_attr_nest_end(message, ieee);
    return message;
}

static int take(const struct nlmsghdr *message, struct dcb *ret)
{
    struct nldev_fields fields;

    nldev_parse(mnl_nlmsg_get_payload(message), mnl_nlmsg_get_payload_len(message), &fields);
    return dcb_take_reply(&fields, ret);
}

START_TEST(a_dcb_reply_gives_the_mask_and_whether_dscp_is_mapped)
{
    _Alignas(struct nlmsghdr) char room[512] = {0};
    struct dcb dcb;

    ck_assert_int_eq(take(make_reply(room, sizeof(struct ieee_pfc), IEEE_8021QAZ_APP_SEL_DSCP), &dcb), 0);
    ck_assert(dcb.has_pfc && dcb.pfc_mask == 0x08 && dcb.maps_dscp);
    ck_assert_int_eq(take(make_reply(room, 1, IEEE_8021QAZ_APP_SEL_ETHERTYPE), &dcb), 0);
    ck_assert(!dcb.has_pfc && !dcb.maps_dscp);
}

START_TEST(a_damaged_dcb_reply_is_read_within_its_bounds)
{
    for (int round = 0; round < 5000; round++) {
        _Alignas(struct nlmsghdr) char room[512] = {0};
        size_t size = make_reply(room, sizeof(struct ieee_pfc), IEEE_8021QAZ_APP_SEL_DSCP)->nlmsg_len;
        AUTO_FREE void *exact = malloc(size);
        struct dcb dcb = {0};

        room[NLMSG_HDRLEN + random_below(size - NLMSG_HDRLEN)] = (char)random_u64();
        int r = take(memcpy(exact, room, size), &dcb);
        ck_assert((r == 0 || r == -EOPNOTSUPP) && (dcb.has_pfc || dcb.pfc_mask == 0));
    }
}

START_TEST(columns_align_by_width_and_keep_text_as_text)
{
    CLEANUP(columns_done) struct columns columns = {(const char *const[]){"A", "EMPTY", "B"}, 3, .hide_empty = true};
    CLEANUP(buffer_done) struct buffer out = {0};

    columns_add_row(&columns);
    columns_add(&columns, 0, ":", "交换");
    columns_add(&columns, 2, " ", "\033[2J");
    columns_add(&columns, 0, ":", "1");
    columns_add_row(&columns);
    columns_add(&columns, 0, ":", NULL);
    columns_render(&columns, &out);
    ck_assert_str_eq(buffer_text(&out), "A       B\n交换:1  \\x1b[2J\n-       -\n");

    out.size = 0;
    text_add_fitted(&out, "交换", 3);
    ck_assert_str_eq(buffer_text(&out), "交 ");
}

START_TEST(counts_are_grouped_in_threes)
{
    ck_assert_str_eq(count_phrase(0).text, "0");
    ck_assert_str_eq(count_phrase(999).text, "999");
    ck_assert_str_eq(count_phrase(1260000).text, "1,260,000");
    ck_assert_str_eq(count_phrase(1e300).text, "18,446,744,073,709,551,616");
}

SUITE("readiness", the_roce_mtu_is_the_largest_that_fits, priorities_are_listed,
      a_dcb_reply_gives_the_mask_and_whether_dscp_is_mapped, a_damaged_dcb_reply_is_read_within_its_bounds,
      columns_align_by_width_and_keep_text_as_text, counts_are_grouped_in_threes)
