#include "lib/net/dcb.h"

#include <errno.h>
#include <linux/dcbnl.h>
#include <linux/rtnetlink.h>

#include "lib/util/text.h"

static int take_application(const struct nlattr *entry, void *data)
{
    const struct dcb_app *application = mnl_attr_get_payload(entry);

    if (mnl_attr_get_type(entry) == DCB_ATTR_IEEE_APP && mnl_attr_get_payload_len(entry) >= sizeof(*application))
        ((struct dcb *)data)->maps_dscp |= application->selector == IEEE_8021QAZ_APP_SEL_DSCP;
    return MNL_CB_OK;
}

int dcb_take_reply(const struct nldev_fields *fields, void *data)
{
    const struct nlattr *nest = fields->by_type[DCB_ATTR_IEEE];
    struct dcb *dcb = data;
    struct nldev_fields parts;

    if (!nest)
        return -EOPNOTSUPP;
    nldev_parse(mnl_attr_get_payload(nest), mnl_attr_get_payload_len(nest), &parts);

    const struct nlattr *pfc = parts.by_type[DCB_ATTR_IEEE_PFC], *table = parts.by_type[DCB_ATTR_IEEE_APP_TABLE];
    *dcb = (struct dcb){.has_pfc = pfc && mnl_attr_get_payload_len(pfc) >= sizeof(struct ieee_pfc)};
    if (dcb->has_pfc)
        dcb->pfc_mask = ((const uint8_t *)mnl_attr_get_payload(pfc))[offsetof(struct ieee_pfc, pfc_en)];
    if (table)
        mnl_attr_parse_nested(table, take_application, dcb);
    return 0;
}

int dcb_read(const char *interface, struct dcb *ret)
{
    _Alignas(struct nlmsghdr) char request[NLDEV_REQUEST_SIZE] = {0};
    struct nlmsghdr *header = mnl_nlmsg_put_header(request);
    struct dcbmsg *message = mnl_nlmsg_put_extra_header(header, sizeof(*message));

    header->nlmsg_type = RTM_GETDCB;
    header->nlmsg_flags = NLM_F_REQUEST;
    message->cmd = DCB_CMD_IEEE_GET;
    if (!mnl_attr_put_strz_check(header, sizeof(request), DCB_ATTR_IFNAME, interface))
        return -ENAMETOOLONG;

    struct mnl_socket *socket = mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (!socket)
        return -errno;
    int r = nldev_exchange(socket, header, &(struct nldev_reader){sizeof(*message), dcb_take_reply, ret});
    mnl_socket_close(socket);
    return r > 0 ? -ENODATA : r;
}

void priorities_format(unsigned mask, char text[static PRIORITY_LIST_SIZE])
{
    char *end = text;

    text_copy(text, PRIORITY_LIST_SIZE, "none");
    for (unsigned priority = 0; priority < PRIORITIES; priority++)
        if (mask >> priority & 1) {
            if (end > text)
                *end++ = ',';
            *end++ = (char)('0' + priority);
            *end = '\0';
        }
}
