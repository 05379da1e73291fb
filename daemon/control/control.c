#include "daemon/control/control.h"

#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "lib/util/log.h"

/* When they are all taken, the oldest makes way, so idle clients lock nobody out. */
#define MAX_CLIENTS 32
#define RETRY_INTERVAL (10 * SECOND)
#define LONGEST_ANSWER ((size_t)64 * 1024 * 1024)
#define CHUNK 16384

struct client {
    struct control *control;
    sd_event_source *source; /* NULL while the place is free */
    uint64_t serial;
    struct buffer request, answer;
    size_t sent;
};

struct control {
    sd_event *event;
    const char *directory;
    struct monitor *monitor;
    const struct health *health;
    struct buffer verdict; /* as JSON; empty until it is asked for */

    struct sockaddr_un address;
    sd_event_source *listener;
    usec_t retry_at;
    struct client clients[MAX_CLIENTS];
    uint64_t accepted;
};

static int make_address(struct sockaddr_un *address, const char *directory)
{
    *address = (struct sockaddr_un){AF_UNIX};
    int length = snprintf(address->sun_path, sizeof(address->sun_path), "%s/control.sock", directory);

    return length < (int)sizeof(address->sun_path) ? 0 : -ENAMETOOLONG;
}

/* Returns the descriptor, which does not block. */
static int connect_to(const struct sockaddr_un *address)
{
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    if (fd >= 0 && connect(fd, (const struct sockaddr *)address, sizeof(*address)) == 0)
        return fd;

    int r = -errno;
    close_descriptor(&fd);
    return r;
}

static void close_source(sd_event_source **source)
{
    int fd = *source ? sd_event_source_get_io_fd(*source) : -1;

    *source = sd_event_source_unref(*source);
    close_descriptor(&fd);
}

static void hang_up(struct client *client)
{
    close_source(&client->source);
    buffer_done(&client->request);
    buffer_done(&client->answer);
    client->serial = client->sent = 0;
}

static bool is_administrator(int fd)
{
    struct ucred peer;
    socklen_t size = sizeof(peer);

    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && (peer.uid == 0 || peer.uid == geteuid());
}

static void answer(struct client *client, int fd, const char *request)
{
    struct control *control = client->control;
    int r = -EINVAL;

    if (equal(request, "check")) {
        if (control->verdict.size == 0 && health_render_json(control->health, &control->verdict) < 0)
            buffer_done(&control->verdict);
        else
            buffer_add(&client->answer, control->verdict.data, control->verdict.size);
        return;
    }
    if (equal(request, "clear") || starts_with(request, "clear ")) {
        const char *space = strchr(request, ' ');

        r = is_administrator(fd) ? monitor_clear(control->monitor, space ? space + 1 : NULL) : -EPERM;
    }
    buffer_printf(&client->answer, "{\"errno\": %d}\n", -r);
}

/* Appends what has arrived. Returns how much, which is 0 at the end. */
static ssize_t receive(int fd, struct buffer *buffer, size_t most)
{
    char *room = buffer_reserve(buffer, most);
    ssize_t size = room ? recv(fd, room, most, 0) : -1;

    if (size < 0)
        return room ? -errno : -ENOMEM;
    buffer->size += (size_t)size;
    return size;
}

/* Returns whether there is more to do. */
static bool serve(struct client *client, int fd)
{
    if (client->answer.size == 0) {
        ssize_t size = receive(fd, &client->request, LONGEST_REQUEST - client->request.size);
        char *end = size > 0 ? memchr(client->request.data, '\n', client->request.size) : NULL;

        if (!end)
            return size == -EAGAIN || (size > 0 && client->request.size < LONGEST_REQUEST);
        *end = '\0';
        answer(client, fd, client->request.data);
        if (client->answer.size == 0 || sd_event_source_set_io_events(client->source, EPOLLOUT) < 0)
            return false;
    }

    ssize_t size = send(fd, client->answer.data + client->sent, client->answer.size - client->sent, MSG_NOSIGNAL);
    return size < 0 ? errno == EAGAIN : (client->sent += (size_t)size) < client->answer.size;
}

static int on_client(UNUSED sd_event_source *source, int fd, UNUSED uint32_t events, void *data)
{
    if (!serve(data, fd))
        hang_up(data);
    return 0;
}

static int on_connection(UNUSED sd_event_source *source, int listener, UNUSED uint32_t events, void *data)
{
    struct control *control = data;
    struct client *oldest = control->clients;
    int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

    if (fd < 0) {
        /* Without a descriptor to spare it would stay ready, and the loop would spin. The next verdict resumes it. */
        if (errno != EAGAIN && errno != ECONNABORTED)
            (void)sd_event_source_set_enabled(control->listener, SD_EVENT_OFF);
        return 0;
    }
    FOREACH (client, control->clients)
        if (client->serial < oldest->serial)
            oldest = client;
    hang_up(oldest);
    oldest->control = control;
    if (sd_event_add_io(control->event, &oldest->source, fd, EPOLLIN, on_client, oldest) < 0)
        close(fd);
    else
        oldest->serial = ++control->accepted;
    return 0;
}

static int open_socket(struct control *control)
{
    const char *path = control->address.sun_path;
    int r = make_address(&control->address, control->directory);

    if (r < 0)
        return r;
    if (mkdir(control->directory, 0755) < 0 && errno != EEXIST)
        return -errno;

    /* A socket that nobody listens on was left by a crash. */
    AUTO_CLOSE int other = connect_to(&control->address);
    if (other == -ECONNREFUSED)
        unlink(path);

    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&control->address, sizeof(control->address)) < 0 ||
        chmod(path, 0666) < 0 || listen(fd, SOMAXCONN) < 0)
        r = -errno;
    else
        r = sd_event_add_io(control->event, &control->listener, fd, EPOLLIN, on_connection, control);
    if (r < 0)
        close_descriptor(&fd);
    return r;
}

void control_publish(struct control *control, const struct health *health)
{
    control->health = health;
    buffer_done(&control->verdict);
    if (control->listener) {
        (void)sd_event_source_set_enabled(control->listener, SD_EVENT_ON);
    } else if (control->directory && monotonic_now() >= control->retry_at) {
        int r = open_socket(control);

        if (r < 0)
            log_once(LOG_WARNING, "check and clear cannot reach this daemon: no socket in %s (%s)", control->directory,
                     r == -EADDRINUSE ? "another hca_exporter has it" : error_text(r));
        /* Only a rival goes away by itself. */
        control->retry_at = r == -EADDRINUSE ? monotonic_now() + RETRY_INTERVAL : NEVER;
    }
}

struct control *control_new(sd_event *event, const char *directory, struct monitor *monitor)
{
    struct control *control = calloc(1, sizeof(*control));

    if (control)
        *control = (struct control){event, directory, monitor};
    return control;
}

void control_free(struct control *control)
{
    if (!control)
        return;
    if (control->listener)
        unlink(control->address.sun_path);
    close_source(&control->listener);
    FOREACH (client, control->clients)
        hang_up(client);
    buffer_done(&control->verdict);
    free(control);
}

static int receive_all(int fd, struct buffer *text, usec_t deadline)
{
    for (;;) {
        ssize_t size = receive(fd, text, CHUNK);
        usec_t now = monotonic_now();

        if (size == 0 || (size < 0 && size != -EAGAIN))
            return (int)size;
        if (text->size > LONGEST_ANSWER)
            return -EBADMSG;
        if (now >= deadline)
            return -ETIMEDOUT;
        (void)poll(&(struct pollfd){fd, POLLIN}, 1, (int)((deadline - now) / MILLISECOND) + 1);
    }
}

int control_ask(const char *directory, const char *request, usec_t timeout, json_object **ret)
{
    CLEANUP(buffer_done) struct buffer text = {0};
    struct sockaddr_un address;
    char line[LONGEST_REQUEST];
    int length = snprintf(line, sizeof(line), "%s\n", request);

    if (!directory || make_address(&address, directory) < 0)
        return -ENOENT;
    if (length >= (int)sizeof(line) || strchr(request, '\n'))
        return -EINVAL;

    AUTO_CLOSE int fd = connect_to(&address);
    if (fd < 0)
        return fd == -ECONNREFUSED || fd == -ENOTDIR ? -ENOENT : fd == -EAGAIN ? -ETIMEDOUT : fd;

    int r =
        send(fd, line, (size_t)length, MSG_NOSIGNAL) < 0 ? -errno : receive_all(fd, &text, monotonic_now() + timeout);
    if (r < 0)
        return r;
    *ret = json_parse(text.data, text.size);
    return *ret ? 0 : -EBADMSG;
}
