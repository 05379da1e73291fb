#include "lib/net/ethtool_netlink.h"

#include <errno.h>
#include <linux/ethtool_netlink.h>
#include <string.h>

#include "lib/net/genetlink.h"
#include "lib/util/log.h"

/* From Linux 6.18, which is newer than the headers of Debian 12 and RHEL 9. */
enum { FEC_STAT_HISTOGRAM = 5 };
enum { FEC_BIN_LOW = 2, FEC_BIN_HIGH, FEC_BIN_BLOCKS };

static struct genetlink_family ethtool = {ETHTOOL_GENL_NAME, ETHTOOL_GENL_VERSION};

static void put_interface(struct nlmsghdr *header, uint16_t type, uint32_t interface, uint32_t flags)
{
    struct nlattr *nest = mnl_attr_nest_start(header, type);

    mnl_attr_put_u32(header, ETHTOOL_A_HEADER_DEV_INDEX, interface);
    mnl_attr_put_u32(header, ETHTOOL_A_HEADER_FLAGS, flags);
    mnl_attr_nest_end(header, nest);
}

/* The attribute is an array: the total and then each lane's count, or nothing. */
static bool take_total(const struct nlattr *counts, struct statistic_reading *reading)
{
    if (!counts || mnl_attr_get_payload_len(counts) < sizeof(reading->value))
        return false;
    *reading = (struct statistic_reading){.value = mnl_attr_get_u64(counts), .known = true};
    return true;
}

/* Each bin is an attribute of its own. */
static int take_bin(const struct nlattr *attribute, void *data)
{
    struct fec_histogram *histogram = data;
    struct nldev_fields bin;
    uint64_t low, high, blocks;

    if (mnl_attr_get_type(attribute) != FEC_STAT_HISTOGRAM)
        return MNL_CB_OK;
    nldev_parse(mnl_attr_get_payload(attribute), mnl_attr_get_payload_len(attribute), &bin);
    if (!nldev_number(&bin, FEC_BIN_LOW, &low) || !nldev_number(&bin, FEC_BIN_HIGH, &high) ||
        !nldev_number(&bin, FEC_BIN_BLOCKS, &blocks) || !fec_histogram_add(histogram, low, high, blocks)) {
        *histogram = (struct fec_histogram){0};
        return MNL_CB_STOP;
    }
    /* The kernel does not name the code, but the bins end where its strength does. */
    histogram->repairable = (unsigned)high;
    return MNL_CB_OK;
}

int ethtool_take_fec(const struct nldev_fields *fields, void *data)
{
    const struct nlattr *nest = fields->by_type[ETHTOOL_A_FEC_STATS];
    struct statistics *statistics = data;
    struct nldev_fields counts;

    if (!nest)
        return -EOPNOTSUPP;
    nldev_parse(mnl_attr_get_payload(nest), mnl_attr_get_payload_len(nest), &counts);
    bool any = take_total(counts.by_type[ETHTOOL_A_FEC_STAT_CORRECTED], &statistics->of[CORRECTED_BLOCKS][WHOLE_LINK]);
    any |= take_total(counts.by_type[ETHTOOL_A_FEC_STAT_UNCORR], &statistics->of[UNCORRECTABLE_BLOCKS][WHOLE_LINK]);
    mnl_attr_parse_nested(nest, take_bin, &statistics->histogram);
    return any || statistics->histogram.count > 0 ? 0 : -EOPNOTSUPP;
}

int ethtool_read_fec(uint32_t interface, struct statistics *statistics)
{
    struct genetlink_request request;
    struct nlmsghdr *header = genetlink_begin(&request, &ethtool, ETHTOOL_MSG_FEC_GET);

    put_interface(header, ETHTOOL_A_FEC_HEADER, interface, ETHTOOL_FLAG_COMPACT_BITSETS | ETHTOOL_FLAG_STATS);
    int r = genetlink_ask(&ethtool, header, ethtool_take_fec, statistics);
    if (ethtool.number < 0)
        log_once(LOG_INFO, "the kernel lacks ethtool's netlink, and so FEC block counts and optics");
    return r;
}

int ethtool_take_link_state(const struct nldev_fields *fields, void *data)
{
    uint64_t state, substate = 0;

    if (!nldev_number(fields, ETHTOOL_A_LINKSTATE_EXT_STATE, &state))
        return -ENODATA;
    (void)nldev_number(fields, ETHTOOL_A_LINKSTATE_EXT_SUBSTATE, &substate);
    *(struct link_state *)data = (struct link_state){(uint8_t)state, (uint8_t)substate};
    return 0;
}

int ethtool_read_link_state(uint32_t interface, struct link_state *ret)
{
    struct genetlink_request request;
    struct nlmsghdr *header = genetlink_begin(&request, &ethtool, ETHTOOL_MSG_LINKSTATE_GET);

    put_interface(header, ETHTOOL_A_LINKSTATE_HEADER, interface, 0);
    return genetlink_ask(&ethtool, header, ethtool_take_link_state, ret);
}

int ethtool_take_eeprom(const struct nldev_fields *fields, void *data)
{
    const struct nlattr *bytes = fields->by_type[ETHTOOL_A_MODULE_EEPROM_DATA];
    const struct eeprom_reply *reply = data;

    if (!bytes || mnl_attr_get_payload_len(bytes) != reply->length)
        return -EBADMSG;
    memcpy(reply->bytes, mnl_attr_get_payload(bytes), reply->length);
    return 0;
}

int ethtool_read_eeprom(void *interface, const struct eeprom_range *range, uint8_t *bytes)
{
    struct genetlink_request request;
    struct nlmsghdr *header = genetlink_begin(&request, &ethtool, ETHTOOL_MSG_MODULE_EEPROM_GET);

    put_interface(header, ETHTOOL_A_MODULE_EEPROM_HEADER, *(const uint32_t *)interface, 0);
    mnl_attr_put_u32(header, ETHTOOL_A_MODULE_EEPROM_OFFSET, range->offset);
    mnl_attr_put_u32(header, ETHTOOL_A_MODULE_EEPROM_LENGTH, range->length);
    mnl_attr_put_u8(header, ETHTOOL_A_MODULE_EEPROM_PAGE, range->page);
    mnl_attr_put_u8(header, ETHTOOL_A_MODULE_EEPROM_I2C_ADDRESS, range->address);
    return genetlink_ask(&ethtool, header, ethtool_take_eeprom, &(struct eeprom_reply){bytes, range->length});
}
