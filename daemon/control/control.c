#include "daemon/control/control.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "lib/util/text.h"

#define MAX_CLIENTS 64
#define RETRY_INTERVAL (10 * SECOND)

struct client {
    struct control *control;
    sd_event_source *source; /* NULL while the place is free */
    uint64_t serial;
    uid_t user;
    bool has_asked;
    struct buffer request, answer;
    size_t sent;
};

struct control {
    sd_event *event;
    const struct request_kind *kinds;
    void *data;

    struct sockaddr_un address;
    int error; /* of the last try to open it */
    usec_t retry_at;
    sd_event_source *listener;
    struct client clients[MAX_CLIENTS];
    uint64_t accepted;
};

int control_address(struct sockaddr_un *address, const char *path)
{
    *address = (struct sockaddr_un){AF_UNIX};
    if (strlen(path) >= sizeof(address->sun_path))
        return -ENAMETOOLONG;
    text_copy(address->sun_path, sizeof(address->sun_path), path);
    if (*path == '@')
        address->sun_path[0] = '\0';
    return 0;
}

int control_connect(const struct sockaddr_un *address)
{
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    if (fd >= 0 && connect(fd, (const struct sockaddr *)address, sizeof(*address)) == 0)
        return fd;

    int r = -errno;
    close_descriptor(&fd);
    return r;
}

ssize_t control_receive(int fd, struct buffer *buffer, size_t most)
{
    char *room = buffer_reserve(buffer, most);
    ssize_t size = room ? recv(fd, room, most, 0) : -1;

    if (size < 0)
        return room ? -errno : -ENOMEM;
    buffer->size += (size_t)size;
    return size;
}

static void close_source(sd_event_source **source)
{
    int fd = *source ? sd_event_source_get_io_fd(*source) : -1;

    if (*source)
        (void)sd_event_source_set_enabled(*source, SD_EVENT_OFF);
    *source = sd_event_source_unref(*source);
    close_descriptor(&fd);
}

static void hang_up(struct client *client)
{
    close_source(&client->source);
    buffer_done(&client->request);
    buffer_done(&client->answer);
    *client = (struct client){0};
}

static void send_more(struct client *client)
{
    ssize_t size = send(sd_event_source_get_io_fd(client->source), client->answer.data + client->sent,
                        client->answer.size - client->sent, MSG_NOSIGNAL);

    if (size < 0 ? errno != EAGAIN : (client->sent += (size_t)size) == client->answer.size)
        hang_up(client);
}

void call_answer(struct call call, const struct buffer *json)
{
    FOREACH (client, call.control->clients) {
        if (client->serial != call.serial)
            continue;
        if (json->size > 0 && buffer_add(&client->answer, json->data, json->size) &&
            sd_event_source_set_io_events(client->source, EPOLLOUT) >= 0)
            send_more(client);
        else
            hang_up(client);
    }
}

void call_answer_result(struct call call, int result, const char *report)
{
    CLEANUP(json_release) json_object *root = json_object_new_object();
    CLEANUP(buffer_done) struct buffer text = {0};
    struct json_writer writer = {0};

    json_add_number(&writer, root, "errno", -result);
    if (report)
        json_add(&writer, root, "report", json_object_new_string(report));
    if (json_write(&writer, root, &text) < 0)
        text.size = 0;
    call_answer(call, &text);
}

static void dispatch(struct client *client, char *line)
{
    const struct call call = {client->control, client->serial};
    const struct request_kind *kind = client->control->kinds;
    const char *name = strsep(&line, " ");
    CLEANUP(json_release) json_object *arguments = line ? json_parse(line, strlen(line)) : NULL;

    while (kind->name && !equal(kind->name, name))
        kind++;
    if (!kind->name || (line && !arguments))
        call_answer_result(call, -EOPNOTSUPP, NULL);
    else if (kind->is_privileged && client->user != 0 && client->user != geteuid())
        call_answer_result(call, -EPERM, NULL);
    else
        kind->serve(call, kind->name, arguments, client->control->data);
}

static void receive_more(struct client *client, int fd)
{
    ssize_t size = control_receive(fd, &client->request, LONGEST_REQUEST - client->request.size);
    char *end = size > 0 ? memchr(client->request.data, '\n', client->request.size) : NULL;

    if (end) {
        *end = '\0';
        client->has_asked = true;
        /* From now on only its going away is of interest. */
        (void)sd_event_source_set_io_events(client->source, 0);
        dispatch(client, client->request.data);
    } else if (size != -EAGAIN && (size <= 0 || client->request.size == LONGEST_REQUEST)) {
        hang_up(client);
    }
}

static int on_client(UNUSED sd_event_source *source, int fd, UNUSED uint32_t events, void *data)
{
    struct client *client = data;

    if (!client->has_asked)
        receive_more(client, fd);
    else if (client->answer.size > 0)
        send_more(client);
    else
        hang_up(client);
    return 0;
}

/* A free place, or that of the oldest client of the user who has the most: nobody can push another user out. */
static struct client *find_place(struct control *control)
{
    struct client *chosen = control->clients;
    size_t most = 0;

    FOREACH (client, control->clients)
        if (!client->source)
            return client;
    FOREACH (client, control->clients) {
        size_t count = 0;

        FOREACH (other, control->clients)
            count += other->user == client->user;
        /* Of one user's, those who have yet to ask go first. */
        if (count > most ||
            (count == most &&
             (client->has_asked != chosen->has_asked ? chosen->has_asked : client->serial < chosen->serial))) {
            chosen = client;
            most = count;
        }
    }
    return chosen;
}

static int on_connection(UNUSED sd_event_source *source, int listener, UNUSED uint32_t events, void *data)
{
    struct control *control = data;
    int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    struct ucred peer = {.uid = (uid_t)-1};

    if (fd < 0) {
        /* Without a descriptor to spare it would stay ready, and the loop would spin. */
        if (errno != EAGAIN && errno != ECONNABORTED)
            (void)sd_event_source_set_enabled(control->listener, SD_EVENT_OFF);
        return 0;
    }
    (void)getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)});

    struct client *client = find_place(control);
    hang_up(client);
    if (sd_event_add_io(control->event, &client->source, fd, EPOLLIN, on_client, client) < 0) {
        close(fd);
        return 0;
    }
    client->control = control;
    client->serial = ++control->accepted;
    client->user = peer.uid;
    /* Behind a crowd, its request has long arrived. */
    receive_more(client, fd);
    return 0;
}

/* Makes its folder, and removes a socket that nobody listens on, which a crash left. */
static int prepare_path(const struct sockaddr_un *address)
{
    struct sockaddr_un copy = *address;

    if (mkdir(dirname(copy.sun_path), 0755) < 0 && errno != EEXIST)
        return -errno;

    AUTO_CLOSE int other = control_connect(address);
    if (other == -ECONNREFUSED)
        unlink(address->sun_path);
    return 0;
}

static int open_socket(struct control *control)
{
    const char *path = control->address.sun_path;
    int r = *path ? prepare_path(&control->address) : 0;

    if (r < 0)
        return r;

    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&control->address, sizeof(control->address)) < 0 ||
        (*path && chmod(path, 0666) < 0) || listen(fd, SOMAXCONN) < 0)
        r = -errno;
    else
        r = sd_event_add_io(control->event, &control->listener, fd, EPOLLIN, on_connection, control);
    if (r < 0)
        close_descriptor(&fd);
    return MIN(r, 0);
}

int control_listen(struct control *control)
{
    if (control->listener) {
        (void)sd_event_source_set_enabled(control->listener, SD_EVENT_ON);
    } else if (monotonic_now() >= control->retry_at) {
        control->error = open_socket(control);
        /* Only a rival or a shortage goes away by itself. */
        control->retry_at =
            control->error == -EADDRINUSE || is_shortage(control->error) ? monotonic_now() + RETRY_INTERVAL : NEVER;
    }
    return control->error;
}

struct control *control_new(sd_event *event, const char *path, const struct request_kind *kinds, void *data)
{
    struct control *control = calloc(1, sizeof(*control));

    if (!control)
        return NULL;
    *control = (struct control){event, kinds, data};
    if (!path || (control->error = control_address(&control->address, path)) < 0)
        control->retry_at = NEVER;
    return control;
}

void control_free(struct control *control)
{
    if (!control)
        return;
    if (control->listener && *control->address.sun_path)
        unlink(control->address.sun_path);
    close_source(&control->listener);
    FOREACH (client, control->clients)
        hang_up(client);
    free(control);
}
