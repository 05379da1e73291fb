#include "lib/mad/relay.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "lib/util/text.h"

#define LARGEST_ERRNO 4095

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

int relay_get(int fd, const struct mad_request *request, struct mad_data *ret)
{
    struct relay_reply reply;

    if (send(fd, request, sizeof(*request), MSG_NOSIGNAL) < 0)
        return -ECONNRESET;
    if (poll(&(struct pollfd){fd, POLLIN}, 1, RELAY_PATIENCE / MILLISECOND) <= 0)
        return -EBUSY;

    ssize_t size = recv(fd, &reply, sizeof(reply), MSG_TRUNC);
    if (size <= 0)
        return -ECONNRESET;
    if (size != sizeof(reply) || reply.result > 0 || reply.result < -LARGEST_ERRNO)
        return -EBADMSG;
    *ret = reply.data;
    return reply.result;
}
