#include "lib/node/devlink.h"

#include <errno.h>
#include <linux/devlink.h>

#include "lib/net/genetlink.h"
#include "lib/util/text.h"

static struct genetlink_family devlink = {DEVLINK_GENL_NAME, DEVLINK_GENL_VERSION};

const char *const firmware_reporter_names[FIRMWARE_REPORTERS] = {"fw", "fw_fatal"};

/* A request without a name would take every function's lock in turn. */
static struct nlmsghdr *begin(struct genetlink_request *request, uint8_t command, const char *address)
{
    struct nlmsghdr *message = genetlink_begin(request, &devlink, command);

    mnl_attr_put_strz(message, DEVLINK_ATTR_BUS_NAME, "pci");
    mnl_attr_put_strz(message, DEVLINK_ATTR_DEV_NAME, address);
    return message;
}

int devlink_take_reporter(const struct nldev_fields *fields, void *data)
{
    const struct nlattr *nest = fields->by_type[DEVLINK_ATTR_HEALTH_REPORTER];
    struct reporter_reading reading = {0};
    struct nldev_fields reporter;
    uint64_t state, nanoseconds;

    if (!nest)
        return -EBADMSG;
    nldev_parse(mnl_attr_get_payload(nest), mnl_attr_get_payload_len(nest), &reporter);
    if (!nldev_number(&reporter, DEVLINK_ATTR_HEALTH_REPORTER_ERR_COUNT, &reading.errors) ||
        !nldev_number(&reporter, DEVLINK_ATTR_HEALTH_REPORTER_RECOVER_COUNT, &reading.recoveries) ||
        !nldev_number(&reporter, DEVLINK_ATTR_HEALTH_REPORTER_STATE, &state))
        return -EBADMSG;
    reading.is_in_error = state != 0;
    reading.can_recover = reporter.by_type[DEVLINK_ATTR_HEALTH_REPORTER_AUTO_RECOVER] != NULL;
    if (nldev_number(&reporter, DEVLINK_ATTR_HEALTH_REPORTER_DUMP_TS_NS, &nanoseconds))
        reading.dumped_at = nanoseconds / 1000;
    *(struct reporter_reading *)data = reading;
    return 0;
}

int devlink_read_reporter(const char *address, enum firmware_reporter reporter, struct reporter_reading *ret)
{
    struct genetlink_request request;
    struct nlmsghdr *message = begin(&request, DEVLINK_CMD_HEALTH_REPORTER_GET, address);

    mnl_attr_put_strz(message, DEVLINK_ATTR_HEALTH_REPORTER_NAME, firmware_reporter_names[reporter]);
    int r = genetlink_ask(&devlink, message, devlink_take_reporter, ret);
    return r == -EINVAL || r == -ENODEV ? -EOPNOTSUPP : r;
}

/* Each version is an attribute of its own. "fw" stands for the whole image; older mlx5 knows only "fw.version". */
static int take_version(const struct nlattr *attribute, void *data)
{
    struct firmware_versions *versions = data;
    unsigned type = mnl_attr_get_type(attribute);
    struct nldev_fields version;

    if (type != DEVLINK_ATTR_INFO_VERSION_RUNNING && type != DEVLINK_ATTR_INFO_VERSION_STORED)
        return MNL_CB_OK;
    nldev_parse(mnl_attr_get_payload(attribute), mnl_attr_get_payload_len(attribute), &version);

    const char *name = nldev_string(&version, DEVLINK_ATTR_INFO_VERSION_NAME);
    const char *value = nldev_string(&version, DEVLINK_ATTR_INFO_VERSION_VALUE);
    if (name && value && (equal(name, "fw") || equal(name, "fw.version")))
        text_copy(type == DEVLINK_ATTR_INFO_VERSION_STORED ? versions->stored : versions->running,
                  FIRMWARE_VERSION_SIZE, value);
    return MNL_CB_OK;
}

/* mlx5 gives its failures as versions. */
static int check_version(const char *version)
{
    if (!*version || equal(version, "0.0.0000"))
        return -EOPNOTSUPP;
    return equal(version, "255.255.65535") ? -EIO : 0;
}

int devlink_take_versions(const struct nldev_fields *fields, void *data)
{
    struct firmware_versions *versions = data;

    *versions = (struct firmware_versions){0};
    mnl_attr_parse_payload(fields->payload, fields->size, take_version, versions);

    int r = check_version(versions->running);
    return r < 0 ? r : check_version(versions->stored);
}

int devlink_read_versions(const char *address, struct firmware_versions *ret)
{
    struct genetlink_request request;
    int r = genetlink_ask(&devlink, begin(&request, DEVLINK_CMD_INFO_GET, address), devlink_take_versions, ret);

    return r == -ENODEV ? -EOPNOTSUPP : r;
}
