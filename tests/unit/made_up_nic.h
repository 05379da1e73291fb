/*
 * Stands in for the kernel behind ethtool's ioctl and netlink, by replacing the calls that reach it. Its cards are eth0
 * and eth1, with the indexes 10 and 11. For one file of a test program.
 */
#pragma once

#include <linux/ethtool.h>
#include <linux/ethtool_netlink.h>
#include <linux/genetlink.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/uio.h>

/* lib/rdma/link.h has its own. */
#undef SPEED_UNKNOWN

#include "lib/net/ethtool.h"
#include "lib/rdma/nldev.h"
#include "tests/unit/made_up_module.h"
#include "tests/unit/suite.h"

#define FIRST_NIC_INDEX 10

static struct nic {
    uint32_t queue_statistics; /* how many that do not matter come first */
    struct named_value {
        const char *name;
        uint64_t value;
    } statistics[16];
    void (*before_values)(struct nic *nic);
    uint64_t fec[2]; /* corrected and uncorrectable */
    struct fec_histogram histogram;
    struct made_up_module module;
    int module_error;
    unsigned calls, module_reads;
    void (*during_module_read)(void);
} nics[2];

/* As the kernel's does, it fails on memory that is not there. */
static bool copy_to_user(void *to, void *from, size_t size)
{
    errno = EFAULT;
    return process_vm_writev(getpid(), &(struct iovec){from, size}, 1, &(struct iovec){to, size}, 1, 0) ==
           (ssize_t)size;
}

/* Like the kernel, it writes all that the card has, whatever the caller made room for. */
static int list_statistics(const struct nic *nic, bool names, uint32_t *ret_count, void *ret_items)
{
    size_t count = nic->queue_statistics, size = names ? ETH_GSTRING_LEN : sizeof(uint64_t);
    AUTO_FREE char *items = calloc(count + LENGTH(nic->statistics), size);

    for (const struct named_value *item = nic->statistics; item->name; item++, count++)
        memcpy(items + count * size, names ? (const void *)item->name : &item->value,
               names ? strlen(item->name) : size);
    *ret_count = (uint32_t)count;
    return copy_to_user(ret_items, items, count * size) ? 0 : -1;
}

int ioctl(UNUSED int fd, unsigned long request, ...)
{
    va_list arguments;

    va_start(arguments, request);
    struct ifreq *call = va_arg(arguments, struct ifreq *);
    va_end(arguments);

    int number = call->ifr_name[strlen("eth")] - '0';
    struct nic *nic = &nics[number];
    union {
        uint32_t command;
        struct ethtool_drvinfo info;
        struct ethtool_cmd settings;
        struct ethtool_gstrings names;
        struct ethtool_stats values;
    } *data = (void *)call->ifr_data;

    nic->calls++;
    switch (data->command) {
    case ETHTOOL_GDRVINFO:
        data->info = (struct ethtool_drvinfo){.driver = "mlx5_core", .n_stats = 1};
        snprintf(data->info.bus_info, sizeof(data->info.bus_info), "0000:01:00.%d", number);
        return 0;
    case ETHTOOL_GSET:
        ethtool_cmd_speed_set(&data->settings, 200000);
        return 0;
    case ETHTOOL_GSTRINGS:
        return list_statistics(nic, true, &data->names.len, data->names.data);
    default:
        ck_assert_uint_eq(data->command, ETHTOOL_GSTATS);
        if (nic->before_values)
            nic->before_values(nic);
        return list_statistics(nic, false, &data->values.n_stats, data->values.data);
    }
}

static _Alignas(struct nlmsghdr) char nic_reply[1024];

struct mnl_socket *mnl_socket_open2(int bus, UNUSED int flags)
{
    errno = EPROTONOSUPPORT;
    return bus == NETLINK_GENERIC ? (void *)nic_reply : NULL;
}

int mnl_socket_close(UNUSED struct mnl_socket *nl)
{
    return 0;
}

static uint8_t small_number(const struct nldev_fields *fields, unsigned type)
{
    uint64_t number = 0;

    ck_assert(nldev_number(fields, type, &number) && number <= UINT8_MAX);
    return (uint8_t)number;
}

static int answer_eeprom(struct nic *nic, const struct nldev_fields *request, struct nlmsghdr *reply)
{
    const struct eeprom_range range = {
        small_number(request, ETHTOOL_A_MODULE_EEPROM_I2C_ADDRESS), small_number(request, ETHTOOL_A_MODULE_EEPROM_PAGE),
        small_number(request, ETHTOOL_A_MODULE_EEPROM_OFFSET), small_number(request, ETHTOOL_A_MODULE_EEPROM_LENGTH)};
    uint8_t bytes[128];
    int r = nic->module_error ? nic->module_error : made_up_module_read(&nic->module, &range, bytes);

    nic->module_reads++;
    if (nic->during_module_read)
        nic->during_module_read();
    if (r == 0)
        mnl_attr_put(reply, ETHTOOL_A_MODULE_EEPROM_DATA, range.length, bytes);
    return r;
}

ssize_t mnl_socket_sendto(UNUSED const struct mnl_socket *nl, const void *req, size_t siz)
{
    const struct nlmsghdr *request = req;
    const struct genlmsghdr *generic = mnl_nlmsg_get_payload(request);
    struct nlmsghdr *reply = mnl_nlmsg_put_header(nic_reply);
    struct nldev_fields fields, header;

    reply->nlmsg_type = request->nlmsg_type;
    int *status = mnl_nlmsg_put_extra_header(reply, GENL_HDRLEN);
    if (request->nlmsg_type == GENL_ID_CTRL) {
        mnl_attr_put_u16(reply, CTRL_ATTR_FAMILY_ID, GENL_ID_CTRL + 5);
        return (ssize_t)siz;
    }

    nldev_parse(generic + 1, mnl_nlmsg_get_payload_len(request) - GENL_HDRLEN, &fields);
    const struct nlattr *nest = fields.by_type[ETHTOOL_A_FEC_HEADER];
    nldev_parse(mnl_attr_get_payload(nest), mnl_attr_get_payload_len(nest), &header);
    struct nic *nic = &nics[small_number(&header, ETHTOOL_A_HEADER_DEV_INDEX) - FIRST_NIC_INDEX];
    if (generic->cmd == ETHTOOL_MSG_FEC_GET) {
        struct nlattr *counts = mnl_attr_nest_start(reply, ETHTOOL_A_FEC_STATS);

        mnl_attr_put_u64(reply, ETHTOOL_A_FEC_STAT_CORRECTED, nic->fec[0]);
        mnl_attr_put_u64(reply, ETHTOOL_A_FEC_STAT_UNCORR, nic->fec[1]);
        /* The numbers of these attributes are those of Linux 6.18. */
        FOREACH_N (bin, nic->histogram.bins, nic->histogram.count) {
            struct nlattr *one = mnl_attr_nest_start(reply, 5);

            mnl_attr_put_u32(reply, 2, bin->low);
            mnl_attr_put_u32(reply, 3, bin->high);
            mnl_attr_put_u64(reply, 4, bin->blocks);
            mnl_attr_nest_end(reply, one);
        }
        mnl_attr_nest_end(reply, counts);
    } else if ((*status = answer_eeprom(nic, &fields, reply)) < 0) {
        reply->nlmsg_type = NLMSG_ERROR;
    }
    return (ssize_t)siz;
}

ssize_t mnl_socket_recvfrom(UNUSED const struct mnl_socket *nl, void *buf, UNUSED size_t siz)
{
    size_t size = ((const struct nlmsghdr *)(void *)nic_reply)->nlmsg_len;

    memcpy(buf, nic_reply, size);
    return (ssize_t)size;
}
