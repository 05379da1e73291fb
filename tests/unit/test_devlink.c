#include <errno.h>
#include <linux/devlink.h>

#include "lib/node/devlink.h"
#include "lib/node/rdma_functions.h"
#include "tests/unit/made_up_sysfs.h"
#include "tests/unit/suite.h"

static _Alignas(struct nlmsghdr) char room[1024];

static int take(const struct nlmsghdr *message, nldev_handler *handle, void *data)
{
    struct nldev_fields fields;

    nldev_parse(mnl_nlmsg_get_payload(message), mnl_nlmsg_get_payload_len(message), &fields);
    return handle(&fields, data);
}

static void put_version(struct nlmsghdr *message, uint16_t type, const char *name, const char *value)
{
    struct nlattr *nest = mnl_attr_nest_start(message, type);

    mnl_attr_put_strz(message, DEVLINK_ATTR_INFO_VERSION_NAME, name);
    mnl_attr_put_strz(message, DEVLINK_ATTR_INFO_VERSION_VALUE, value);
    mnl_attr_nest_end(message, nest);
}

START_TEST(a_failure_that_looks_like_a_version_is_none)
{
    static const struct {
        const char *running, *stored;
        int result;
    } cases[] = {
        {"28.39.1002", "28.43.2026", 0},       {"28.39.1002", "255.255.65535", -EIO},
        {"255.255.65535", "28.43.2026", -EIO}, {"0.0.0000", "0.0.0000", -EOPNOTSUPP},
        {"28.39.1002", NULL, -EOPNOTSUPP},
    };
    struct firmware_versions versions;

    FOREACH (reply, cases) {
        struct nlmsghdr *message = mnl_nlmsg_put_header(room);

        put_version(message, DEVLINK_ATTR_INFO_VERSION_FIXED, "fw", "MT_0000000838");
        put_version(message, DEVLINK_ATTR_INFO_VERSION_RUNNING, "fw.version", reply->running);
        if (reply->stored)
            put_version(message, DEVLINK_ATTR_INFO_VERSION_STORED, "fw", reply->stored);
        put_version(message, DEVLINK_ATTR_INFO_VERSION_STORED, "fw.roce", "1.2.3");
        ck_assert_int_eq(take(message, devlink_take_versions, &versions), reply->result);
        ck_assert_str_eq(versions.running, reply->running);
        ck_assert_str_eq(versions.stored, reply->stored ? reply->stored : "");
    }
}

START_TEST(a_reporter_without_its_counts_is_not_taken_for_zero)
{
    struct nlmsghdr *message = mnl_nlmsg_put_header(room);
    struct nlattr *nest = mnl_attr_nest_start(message, DEVLINK_ATTR_HEALTH_REPORTER);
    struct reporter_reading reading;

    mnl_attr_put_u8(message, DEVLINK_ATTR_HEALTH_REPORTER_STATE, 1);
    mnl_attr_put_u64(message, DEVLINK_ATTR_HEALTH_REPORTER_RECOVER_COUNT, 2);
    mnl_attr_nest_end(message, nest);
    ck_assert_int_eq(take(message, devlink_take_reporter, &reading), -EBADMSG);

    mnl_attr_put_u64(message, DEVLINK_ATTR_HEALTH_REPORTER_ERR_COUNT, 3);
    mnl_attr_put_u8(message, DEVLINK_ATTR_HEALTH_REPORTER_AUTO_RECOVER, 0);
    mnl_attr_put_u64(message, DEVLINK_ATTR_HEALTH_REPORTER_DUMP_TS_NS, 5000000000);
    mnl_attr_nest_end(message, nest);
    ck_assert_int_eq(take(message, devlink_take_reporter, &reading), 0);
    ck_assert(reading.errors == 3 && reading.recoveries == 2 && reading.is_in_error && reading.can_recover);
    ck_assert_uint_eq(reading.dumped_at, 5 * SECOND);
}

START_TEST(a_function_keeps_its_devices_name_until_another_takes_it)
{
    CLEANUP(buffer_done) struct buffer functions = {0};
    const struct host host = {.sys = made_up_sysfs};
    const char *const link = DEVICE_CLASS "/mlx5_0/device";

    make_sysfs();
    put_link(link, "../../" ADAPTER);
    put_link(DEVICE_CLASS "/smi2/device", "../../" ADAPTER);
    ck_assert_int_eq(rdma_functions_update(&host, false, &functions), 0);
    ck_assert_uint_eq(FUNCTION_COUNT(&functions), 2);

    const struct rdma_function *rows = FUNCTION_ROWS(&functions);
    size_t place = equal(rows[0].address, ADAPTER) ? 0 : 1;
    const struct rdma_function *first = &rows[place], *other = &rows[1 - place];
    ck_assert(equal(other->address, OTHER_ADAPTER) && !*other->device && equal(first->device, "mlx5_0"));
    unlink(make_place(link));
    unlink(make_place(DEVICE_CLASS "/smi2/device"));
    rdma_functions_update(&host, false, &functions);
    ck_assert(!first->has_device && equal(first->device, "mlx5_0"));
    put_link(link, "../../" OTHER_ADAPTER);
    rdma_functions_update(&host, false, &functions);
    ck_assert(!*first->device && equal(other->device, "mlx5_0"));
}

SUITE("devlink", a_failure_that_looks_like_a_version_is_none, a_reporter_without_its_counts_is_not_taken_for_zero,
      a_function_keeps_its_devices_name_until_another_takes_it)
