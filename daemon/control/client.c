#include "daemon/control/client.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

#define LONGEST_ANSWER ((size_t)64 * 1024 * 1024)
#define CHUNK 16384
#define PAUSE_MILLISECONDS 2

static int receive_all(int fd, struct buffer *text, usec_t deadline)
{
    for (;;) {
        ssize_t size = control_receive(fd, text, CHUNK);
        usec_t now = monotonic_now();

        if (size == 0 || (size < 0 && size != -EAGAIN))
            return (int)size;
        if (text->size > LONGEST_ANSWER)
            return -EMSGSIZE;
        if (now >= deadline)
            return -ETIMEDOUT;
        (void)poll(&(struct pollfd){fd, POLLIN}, 1, (int)((deadline - now) / MILLISECOND) + 1);
    }
}

/* Anyone can take an abstract name, whereas a path lies in a folder of the daemon's. */
static bool is_trusted(int fd, const struct sockaddr_un *address)
{
    struct ucred peer;

    return *address->sun_path ||
           (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)}) == 0 && peer.uid == geteuid());
}

static int ask_once(const struct sockaddr_un *address, const struct buffer *line, usec_t deadline, json_object **ret)
{
    CLEANUP(buffer_done) struct buffer text = {0};
    AUTO_CLOSE int fd = control_connect(address);

    if (fd < 0)
        return fd == -ECONNREFUSED || fd == -ENOTDIR ? -ENOENT : fd;
    if (!is_trusted(fd, address))
        return -EPERM;

    int r = send(fd, line->data, line->size, MSG_NOSIGNAL) < 0 ? -errno : receive_all(fd, &text, deadline);
    if (r < 0)
        return r;
    *ret = json_parse(text.data, text.size);
    return *ret ? 0 : -ECONNRESET;
}

int control_ask(const char *path, const char *name, json_object *arguments, usec_t timeout, json_object **ret)
{
    CLEANUP(buffer_done) struct buffer line = {0};
    const char *text = arguments ? json_object_to_json_string_ext(arguments, JSON_C_TO_STRING_PLAIN) : "";
    usec_t deadline = monotonic_now() + timeout;
    struct sockaddr_un address;

    if (!path || control_address(&address, path) < 0)
        return -ENOENT;
    buffer_printf(&line, "%s%s%s\n", name, arguments ? " " : "", text ? text : "");
    if (!text || line.failed || line.size >= LONGEST_REQUEST)
        return line.size >= LONGEST_REQUEST ? -EMSGSIZE : -ENOMEM;

    int r;
    while ((r = ask_once(&address, &line, deadline, ret)) == -EAGAIN || r == -ECONNRESET || r == -EPIPE) {
        if (monotonic_now() >= deadline)
            return -ETIMEDOUT;
        (void)poll(NULL, 0, PAUSE_MILLISECONDS);
    }
    return r;
}
