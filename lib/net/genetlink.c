#include "lib/net/genetlink.h"

#include <errno.h>
#include <linux/genetlink.h>

struct nlmsghdr *genetlink_begin(struct genetlink_request *request, const struct genetlink_family *family,
                                 uint8_t command)
{
    *request = (struct genetlink_request){0};

    struct nlmsghdr *message = mnl_nlmsg_put_header(request->bytes);
    struct genlmsghdr *generic = mnl_nlmsg_put_extra_header(message, sizeof(*generic));
    message->nlmsg_flags = NLM_F_REQUEST;
    *generic = (struct genlmsghdr){.cmd = command, .version = family->version};
    return message;
}

static int exchange(int family_number, struct nlmsghdr *message, nldev_handler *handle, void *data)
{
    struct mnl_socket *socket = mnl_socket_open2(NETLINK_GENERIC, SOCK_CLOEXEC | SOCK_NONBLOCK);

    if (!socket)
        return -errno;
    message->nlmsg_type = (uint16_t)family_number;
    int r = nldev_exchange(socket, message, &(struct nldev_reader){GENL_HDRLEN, handle, data});
    mnl_socket_close(socket);
    /* The reply ended before its handler had seen anything. */
    return r > 0 ? -ENODATA : r;
}

static int take_number(const struct nldev_fields *fields, void *number)
{
    return nldev_number(fields, CTRL_ATTR_FAMILY_ID, number) ? 0 : -EBADMSG;
}

/* Ours are built into the kernel or missing for good, and each vain search for one would start modprobe. */
static int find_number(struct genetlink_family *family)
{
    struct genetlink_request request;
    uint64_t number = 0;

    if (family->number != 0)
        return family->number;
    struct nlmsghdr *message = genetlink_begin(&request, &(struct genetlink_family){.version = 1}, CTRL_CMD_GETFAMILY);
    mnl_attr_put_strz(message, CTRL_ATTR_FAMILY_NAME, family->name);
    int r = exchange(GENL_ID_CTRL, message, take_number, &number);
    if (r < 0 && r != -ENOENT)
        return r;
    family->number = r == 0 ? (uint16_t)number : -EOPNOTSUPP;
    return family->number;
}

int genetlink_ask(struct genetlink_family *family, struct nlmsghdr *message, nldev_handler *handle, void *data)
{
    int number = find_number(family);

    return number < 0 ? number : exchange(number, message, handle, data);
}
