#include "lib/mad/transport.h"

#include <errno.h>
#include <fcntl.h>
#include <infiniband/umad_types.h>

#define SUBNET_QP 0
#define GENERAL_QP 1

/* The kernel reports a timeout itself, except for an SMP that the local firmware swallows. */
#define WAIT_BEYOND_TIMEOUT (50 * MILLISECOND)

union packet {
    struct ib_user_mad header;
    uint8_t room[sizeof(struct ib_user_mad) + MAD_SIZE];
};

int transport_open(struct transport *transport, const struct mad_request *request)
{
    /* Without the module, the library would complain on standard error each time. */
    AUTO_CLOSE int version = open(IB_UMAD_ABI_DIR "/" IB_UMAD_ABI_FILE, O_RDONLY | O_CLOEXEC);

    if (version < 0)
        return is_shortage(-errno) ? -errno : -ENODEV;

    /* It says -EIO for any failure of open(), and -EINVAL for a port that has no node. */
    int fd = umad_open_port(request->device, request->port);
    if (fd < 0)
        return fd == -EIO && errno > 0 ? -errno : -ENODEV;
    *transport = (struct transport){.is_open = true, .fd = fd};
    return 0;
}

void transport_close(struct transport *transport)
{
    if (transport->is_open)
        umad_close_port(transport->fd);
    *transport = (struct transport){0};
}

/* Each class is registered apart, because a planarized adapter refuses one and serves the other. */
static int find_agent(struct transport *transport, enum mad_query query)
{
    __auto_type agent = mad_is_routed_by_lid(query) ? &transport->performance : &transport->subnet;

    if (mad_agent_of(query) == AGENT_VENDOR)
        agent = &transport->vendor;
    if (!agent->registered) {
        agent->id = umad_register(transport->fd, mad_class_of(query), 1, 0, NULL);
        if (agent->id < 0)
            return errno == EPROTONOSUPPORT ? -EOPNOTSUPP : -EIO;
        agent->registered = true;
    }
    return agent->id;
}

static int send_get(struct transport *transport, const struct mad_request *request)
{
    bool is_smp = !mad_is_routed_by_lid(request->query);
    int agent = find_agent(transport, request->query);
    union packet packet = {.room = {0}};

    if (agent < 0)
        return agent;
    mad_encode(request, ++transport->transaction, umad_get_mad(&packet));
    if (is_smp)
        umad_set_addr(&packet, PERMISSIVE_LID, SUBNET_QP, 0, 0);
    else
        umad_set_addr(&packet, request->argument, GENERAL_QP, 0, (int)UMAD_QKEY);
    umad_set_pkey(&packet, is_smp ? 0 : transport->pkey_index);
    if (umad_send(transport->fd, agent, &packet, MAD_SIZE, (int)(mad_timeout_of(request->query) / MILLISECOND), 0) == 0)
        return 0;
    /* So mlx5 says that a function has no subnet management interface. */
    return is_smp && errno == EINVAL ? -EOPNOTSUPP : -EIO;
}

int transport_get(struct transport *transport, const struct mad_request *request, struct mad_data *ret)
{
    usec_t longest = mad_timeout_of(request->query) + WAIT_BEYOND_TIMEOUT;
    int r = send_get(transport, request);

    if (r < 0)
        return r;
    for (usec_t now = monotonic_now(), deadline = now + longest; now < deadline; now = monotonic_now()) {
        union packet packet = {.room = {0}};
        int size = MAD_SIZE;

        r = umad_recv(transport->fd, &packet, &size, (int)howmany(deadline - now, MILLISECOND));
        if (r < 0)
            return r == -ETIMEDOUT ? r : -EIO;
        if (umad_status(&packet) != 0)
            return -ETIMEDOUT;
        r = mad_decode(request, transport->transaction, umad_get_mad(&packet), (size_t)size, ret);
        if (r != -ENOMSG)
            return r;
    }
    return -ETIMEDOUT;
}
