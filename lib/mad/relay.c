#include "lib/mad/relay.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "lib/util/text.h"

#define LARGEST_ERRNO 4095
#define HANG_UP_PATIENCE (200 * MILLISECOND)

const char *relay_socket = RELAY_SOCKET;

int relay_connect(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    if (strlen(path) >= sizeof(address.sun_path))
        return -ENAMETOOLONG;
    text_copy(address.sun_path, sizeof(address.sun_path), path);

    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return -errno;
    if (connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0)
        return fd;

    int r = -errno;
    close(fd);
    return r;
}

int relay_exchange(int fd, const void *request, size_t request_size, void *reply, size_t reply_size, usec_t patience)
{
    int32_t result;

    if (send(fd, request, request_size, MSG_NOSIGNAL) < 0)
        return -ECONNRESET;
    if (poll(&(struct pollfd){fd, POLLIN}, 1, (int)(patience / MILLISECOND)) <= 0)
        return -EBUSY;

    ssize_t size = recv(fd, reply, reply_size, MSG_TRUNC);
    if (size <= 0)
        return -ECONNRESET;
    if ((size_t)size != reply_size)
        return -EPROTO;
    memcpy(&result, reply, sizeof(result));
    return result < -LARGEST_ERRNO ? -EBADMSG : result;
}

int relay_get(int fd, const struct mad_request *request, struct mad_data *ret)
{
    struct relay_reply reply;
    usec_t on_wire = mad_agent_of(request->query) == AGENT_PEER ? mad_timeout_of(request->query) : 0;
    int r = relay_exchange(fd, request, sizeof(*request), &reply, sizeof(reply), RELAY_PATIENCE + on_wire);

    /* The program hangs up after a request that it does not know, and not after a malformed answer from the port. */
    if (r == -EBADMSG && poll(&(struct pollfd){fd}, 1, HANG_UP_PATIENCE / MILLISECOND) > 0)
        return -ECONNRESET;
    if (r == 0)
        *ret = reply.data;
    return r > 0 || r == -EPROTO ? -EBADMSG : r;
}
