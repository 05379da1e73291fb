#include "lib/rdma/nldev.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

/* The kernel fills no dump message beyond the reader's buffer, and builds other replies in at most this much. */
#define REPLY_SIZE 8192
#define LAST_ERRNO 4095

static int store_attribute(const struct nlattr *attribute, void *data)
{
    struct nldev_fields *fields = data;
    unsigned type = mnl_attr_get_type(attribute);

    if (type < NLDEV_ATTRIBUTE_LIMIT)
        fields->by_type[type] = attribute;
    return MNL_CB_OK;
}

void nldev_parse(const void *payload, size_t size, struct nldev_fields *ret)
{
    *ret = (struct nldev_fields){.payload = payload, .size = size};
    mnl_attr_parse_payload(payload, size, store_attribute, ret);
}

bool nldev_number(const struct nldev_fields *fields, unsigned type, uint64_t *ret)
{
    const struct nlattr *attribute = fields->by_type[type];

    switch (attribute ? mnl_attr_get_payload_len(attribute) : 0) {
    case sizeof(uint8_t):
        *ret = mnl_attr_get_u8(attribute);
        return true;
    case sizeof(uint16_t):
        *ret = mnl_attr_get_u16(attribute);
        return true;
    case sizeof(uint32_t):
        *ret = mnl_attr_get_u32(attribute);
        return true;
    case sizeof(uint64_t):
        *ret = mnl_attr_get_u64(attribute);
        return true;
    default:
        return false;
    }
}

const char *nldev_string(const struct nldev_fields *fields, unsigned type)
{
    const struct nlattr *attribute = fields->by_type[type];

    return attribute && mnl_attr_validate(attribute, MNL_TYPE_NUL_STRING) == 0 ? mnl_attr_get_str(attribute) : NULL;
}

struct walk {
    struct nldev_reader reader;
    int result;
};

static int visit(struct walk *walk, const void *payload, size_t size)
{
    struct nldev_fields fields;

    nldev_parse(payload, size, &fields);
    walk->result = walk->reader.handle(&fields, walk->reader.data);
    return walk->result == 0 ? MNL_CB_OK : MNL_CB_STOP;
}

static int visit_entry(const struct nlattr *entry, void *walk)
{
    return visit(walk, mnl_attr_get_payload(entry), mnl_attr_get_payload_len(entry));
}

int nldev_each_entry(const struct nldev_fields *fields, unsigned type, nldev_handler *handle, void *data)
{
    struct walk walk = {{0, handle, data}, 0};

    if (!fields->by_type[type])
        return -EBADMSG;
    mnl_attr_parse_nested(fields->by_type[type], visit_entry, &walk);
    return walk.result;
}

static int visit_message(const struct nlmsghdr *message, void *data)
{
    struct walk *walk = data;
    size_t size = mnl_nlmsg_get_payload_len(message), skipped = walk->reader.header_size;

    if (size >= skipped)
        return visit(walk, mnl_nlmsg_get_payload_offset(message, skipped), size - skipped);
    walk->result = -EBADMSG;
    return MNL_CB_STOP;
}

/* A dump that fails half-way tells so in its last message, which libmnl would take for success. */
static int visit_ending(const struct nlmsghdr *message, void *data)
{
    struct walk *walk = data;
    int status = 0;

    if (mnl_nlmsg_get_payload_len(message) >= sizeof(status))
        memcpy(&status, mnl_nlmsg_get_payload(message), sizeof(status));
    walk->result = status >= 0 ? 1 : status >= -LAST_ERRNO ? status : -EBADMSG;
    return MNL_CB_STOP;
}

/* libmnl compares lengths as signed numbers, and so would follow one of 2 GiB out of the datagram. */
static bool has_huge_message(const struct nlmsghdr *message, int left)
{
    for (; mnl_nlmsg_ok(message, left); message = mnl_nlmsg_next(message, &left))
        if (message->nlmsg_len > INT_MAX)
            return true;
    return false;
}

int nldev_take_replies(const void *datagram, size_t size, uint32_t sequence, const struct nldev_reader *reader)
{
    mnl_cb_t endings[] = {[NLMSG_ERROR] = visit_ending, [NLMSG_DONE] = visit_ending};
    struct walk walk = {*reader, 0};

    if (has_huge_message(datagram, (int)size))
        return -EBADMSG;
    if (mnl_cb_run2(datagram, size, sequence, 0, visit_message, &walk, endings, LENGTH(endings)) == MNL_CB_ERROR)
        return -errno;
    return walk.result;
}

int nldev_exchange(struct mnl_socket *socket, const struct nlmsghdr *request, const struct nldev_reader *reader)
{
    _Alignas(struct nlmsghdr) char datagram[REPLY_SIZE];
    int r;

    if (mnl_socket_sendto(socket, request, request->nlmsg_len) < 0)
        return -errno;
    /* The kernel answers within our own system calls, so there is never a reply to wait for. */
    do {
        ssize_t size = mnl_socket_recvfrom(socket, datagram, sizeof(datagram));

        r = size < 0 ? -errno : nldev_take_replies(datagram, (size_t)size, request->nlmsg_seq, reader);
    } while (r == 0 && request->nlmsg_flags & NLM_F_DUMP);
    return r;
}

int nldev_query(struct nldev *nldev, const struct nldev_request *request, nldev_handler *handle, void *data)
{
    _Alignas(struct nlmsghdr) char message[NLDEV_REQUEST_SIZE];
    struct nlmsghdr *header = mnl_nlmsg_put_header(message);

    header->nlmsg_type = (uint16_t)RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, request->command);
    header->nlmsg_flags = NLM_F_REQUEST | (request->dump ? NLM_F_DUMP : 0);
    header->nlmsg_seq = ++nldev->sequence;
    if (request->device != NLDEV_ANY)
        mnl_attr_put_u32(header, RDMA_NLDEV_ATTR_DEV_INDEX, request->device);
    if (request->port != NLDEV_ANY)
        mnl_attr_put_u32(header, RDMA_NLDEV_ATTR_PORT_INDEX, request->port);

    if (!nldev->socket)
        nldev->socket = mnl_socket_open2(NETLINK_RDMA, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (!nldev->socket)
        return -errno;

    int r = nldev_exchange(nldev->socket, header, &(struct nldev_reader){0, handle, data});
    if (r != 0) /* The rest of an unfinished reply would be taken for the next. */
        nldev_close(nldev);
    return MIN(r, 0);
}

void nldev_close(struct nldev *nldev)
{
    if (nldev->socket)
        mnl_socket_close(TAKE(nldev->socket));
}
