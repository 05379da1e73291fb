#include "umad/serve.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>

#include "lib/mad/gate.h"
#include "lib/mad/relay.h"
#include "lib/mad/transport.h"
#include "lib/sysfs/host.h"
#include "umad/readings.h"

/* Several times what libibumad can open. */
#define MOST_PORTS 1024
/* A client that keeps asking must not keep the port open, which would block a driver restart. */
#define MOST_REQUESTS 32

#define PORT_FILE(name) DEVICE_CLASS "/%s/ports/%u/" name

static const struct tree sysfs = {.root = "/sys"};

/* The lock guards the table and its gates, and is never held across I/O. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct known_port {
    struct mad_request name;
    struct gate gate;
} ports[MOST_PORTS];
static size_t port_count;

static bool started_with_umad;

void serve_init(void)
{
    started_with_umad = tree_has(&sysfs, UMAD_CLASS);
}

static bool same_port(const struct mad_request *a, const struct mad_request *b)
{
    return a->port == b->port && equal(a->device, b->device);
}

static struct known_port *find_or_add(const struct mad_request *request)
{
    FOREACH_N (port, ports, port_count)
        if (same_port(&port->name, request))
            return port;
    if (port_count == MOST_PORTS)
        return NULL;
    ports[port_count].name = *request;
    return &ports[port_count++];
}

static int enter_port(const struct mad_request *request, struct known_port **ret)
{
    char layer[VALUE_SIZE];

    /* Only real ports get a row, so that made-up names cannot fill the table. This file asks no firmware. */
    if (tree_read(&sysfs, layer, PORT_FILE("link_layer"), request->device, request->port) < 0 ||
        !equal(layer, "InfiniBand"))
        return -ENODEV;

    pthread_mutex_lock(&lock);
    struct known_port *port = find_or_add(request);
    int r = port ? gate_enter(&port->gate) : -EBUSY;
    pthread_mutex_unlock(&lock);
    if (r == 0)
        *ret = port;
    return r;
}

/* A Get to any LID but the port's own would be a question to another node. */
static int check_lid(struct gate *gate, const struct mad_request *request)
{
    uint64_t lid;

    if (tree_read_u64(&sysfs, &lid, PORT_FILE("lid"), request->device, request->port) < 0 || lid > UINT16_MAX)
        lid = 0;
    pthread_mutex_lock(&lock);
    gate->lid = (uint16_t)lid;
    gate->pkey.is_known = false;
    pthread_mutex_unlock(&lock);
    return lid == request->argument ? 0 : -EADDRNOTAVAIL;
}

/*
 * systemd allows devices by the drivers that are loaded when it starts us, which may have been before ib_umad. So after
 * a denial we exit, and it starts us afresh for the next request. A denial that lasts is passed on.
 */
static int open_port(struct transport *transport, const struct mad_request *request)
{
    int r = transport_open(transport, request);

    if (r == -EPERM && !started_with_umad)
        _exit(EXIT_SUCCESS);
    return r;
}

static int get(struct gate *gate, struct transport *transport, const struct mad_request *request, struct mad_data *ret)
{
    pthread_mutex_lock(&lock);
    struct pkey_choice pkey = gate->pkey;
    pthread_mutex_unlock(&lock);

    if (!pkey.is_known && mad_is_routed_by_lid(request->query))
        pkey = (struct pkey_choice){true, pkey_find_full_member(&sysfs, request->device, request->port)};
    transport->pkey_index = pkey.index;

    int r = transport_get(transport, request, ret);
    pkey.is_known &= r != -ETIMEDOUT;
    pthread_mutex_lock(&lock);
    gate->pkey = pkey;
    pthread_mutex_unlock(&lock);
    return r;
}

static int answer(struct gate *gate, struct transport *transport, const struct mad_request *request,
                  struct mad_data *ret)
{
    pthread_mutex_lock(&lock);
    int r = gate_admit(gate, request, monotonic_now());
    pthread_mutex_unlock(&lock);

    if (r == GATE_CHECK_LID)
        r = check_lid(gate, request);
    if (r == 0 && !transport->is_open)
        r = open_port(transport, request);
    return r < 0 ? r : get(gate, transport, request, ret);
}

union message {
    struct mad_request mad;
    struct privileged_request other;
};

/* Returns the size of the next message, which may be more than was stored, or 0 if there is none. */
static size_t receive(int connection, union message *message)
{
    if (poll(&(struct pollfd){connection, POLLIN}, 1, RELAY_PATIENCE / MILLISECOND) <= 0)
        return 0;

    ssize_t size = recv(connection, message, sizeof(*message), MSG_TRUNC | MSG_DONTWAIT);
    return size < 0 ? 0 : (size_t)size;
}

/* `message` holds the first request, of `size` bytes. */
static void serve_mads(int connection, union message *message, size_t size)
{
    struct transport transport = {0};
    struct known_port *port = NULL;
    struct mad_request request;

    for (unsigned count = 1; size > 0; size = count++ < MOST_REQUESTS ? receive(connection, message) : 0) {
        struct relay_reply reply = {.result = gate_parse(message, size, &request)};

        if (reply.result == 0 && !port)
            reply.result = enter_port(&request, &port);
        else if (reply.result == 0 && !same_port(&port->name, &request))
            reply.result = -EBADMSG;

        bool accepted = port && reply.result == 0;
        if (accepted)
            reply.result = answer(&port->gate, &transport, &request, &reply.data);
        if (send(connection, &reply, sizeof(reply), MSG_NOSIGNAL | MSG_DONTWAIT) < 0 || !accepted)
            break;
    }
    transport_close(&transport);
    if (port) {
        pthread_mutex_lock(&lock);
        gate_leave(&port->gate);
        pthread_mutex_unlock(&lock);
    }
}

void serve(int connection)
{
    union message message;
    size_t size = receive(connection, &message);
    struct privileged_reply reply;

    if (size != sizeof(message.other)) {
        serve_mads(connection, &message, size);
        return;
    }
    make_reading(&sysfs, &message, size, &reply);
    (void)send(connection, &reply, sizeof(reply), MSG_NOSIGNAL | MSG_DONTWAIT);
}
