#include "lib/mad/session.h"

#include <errno.h>

#include "lib/mad/relay.h"
#include "lib/util/log.h"

/* One more wait may begin just short of this, and the sum must stay well under the 2 s of a stuck poll. */
#define MOST_WASTED_PER_POLL (400 * MILLISECOND)

/* One may be an accident. */
#define MISSES_OF_A_KEY 2

static bool use_umad;

const struct flag mad_flags[] = {
    {"umad", NULL, "true", flag_switch, &use_umad, "Ask InfiniBand adapters directly, not only through sysfs"},
    {"umad.socket", "PATH", RELAY_SOCKET, flag_text, &relay_socket,
     "The socket of hca_exporter_umad, for use without access to /dev/infiniband/umad*"},
    {0},
};

/* Spares each poll the search for a node that it may not open. */
static atomic_bool relay_has_answered;

/* Time spent on Gets that failed, to the adapter or on the wire, in the poll that this thread is running. */
static usec_t *wasted_in_poll(const struct device *device, bool on_wire)
{
    static _Thread_local struct {
        const struct device *device;
        uint64_t round;
        usec_t wasted[2];
    } current;

    if (current.device != device || current.round != device->rounds.current)
        current = (__typeof__(current)){device, device->rounds.current};
    return &current.wasted[on_wire];
}

void mad_session_done(struct mad_session *session)
{
    transport_close(&session->direct);
    close_descriptor(&session->relay);
}

bool mad_suits(struct port *port)
{
    const struct device *device = port->device;

    return use_umad && device->host->live && !device->is_virtual && !device->traits->has_other_datagrams &&
           device->role != ROLE_MANAGEMENT && port_link_layer(port) == LAYER_INFINIBAND &&
           !device_is_subdevice(port->device);
}

/* -EOPNOTSUPP for a port that libibumad cannot name; a name cut short might be another device's. */
static int make_request(const struct port *port, enum mad_query query, uint16_t argument, struct mad_request *ret)
{
    *ret = (struct mad_request){.port = (uint8_t)port->number, .query = (uint8_t)query, .argument = argument};
    text_copy(ret->device, sizeof(ret->device), port->device->name);
    return equal(ret->device, port->device->name) && ret->port == port->number && mad_request_is_valid(ret)
               ? 0
               : -EOPNOTSUPP;
}

int mad_open(struct mad_session *session)
{
    struct mad_request any;

    if (session->direct.is_open || session->relay >= 0)
        return 0;
    if (make_request(session->port, LOCAL_NODE_INFO, 0, &any) < 0)
        return -EOPNOTSUPP;
    /* Started without the module, hca_exporter_umad would be denied its devices for as long as it runs. */
    if (!tree_has(&session->port->device->host->sys, UMAD_CLASS)) {
        log_once(LOG_INFO, "ib_umad is not loaded; reading sysfs instead, without link capability");
        return -EACCES;
    }
    if (relay_has_answered && (session->relay = relay_connect(relay_socket)) >= 0)
        return 0;
    relay_has_answered = false;

    int r = transport_open(&session->direct, &any);
    if (r == 0 || (session->relay = relay_connect(relay_socket)) >= 0)
        return 0;
    if (is_shortage(r) || is_shortage(session->relay))
        return is_shortage(r) ? r : session->relay;
    log_once(LOG_INFO, "cannot open umad (%s) or %s (%s); reading sysfs instead, without link capability",
             error_text(r), relay_socket, error_text(session->relay));
    return -EACCES;
}

bool mad_relay_may_come(void)
{
    return !equal(relay_socket, RELAY_SOCKET) || access(relay_socket, W_OK) == 0;
}

static int get_by_relay(struct mad_session *session, const struct mad_request *request, struct mad_data *ret)
{
    int r = relay_get(session->relay, request, ret);

    if (r == 0) {
        relay_has_answered = true;
    } else if (r == -EBUSY) {
        close_descriptor(&session->relay);
    } else if (r == -ECONNRESET || r == -EACCES || r == -EPERM || r == -ENOENT || r == -ENODEV) {
        log_once(LOG_INFO, "hca_exporter_umad does not serve %s (%s); reading sysfs instead", request->device,
                 error_text(r));
        close_descriptor(&session->relay);
        return -EACCES;
    }
    return r;
}

static int get_directly(struct mad_session *session, const struct mad_request *request, struct mad_data *ret)
{
    struct pkey_choice *pkey = &session->port->memory.pkey;

    if (!pkey->is_known && mad_is_routed_by_lid(request->query))
        *pkey =
            (struct pkey_choice){true, pkey_find_full_member(session->port->home.tree, request->device, request->port)};
    session->direct.pkey_index = pkey->index;

    int r = transport_get(&session->direct, request, ret);
    pkey->is_known &= r != -ETIMEDOUT;
    return r;
}

bool mad_poll_has_time(const struct port *port)
{
    return *wasted_in_poll(port->device, false) < MOST_WASTED_PER_POLL;
}

int mad_get(struct mad_session *session, enum mad_query query, uint16_t argument, struct mad_data *ret)
{
    enum mad_agent agent = mad_agent_of(query);
    struct port_memory *memory = &session->port->memory;
    usec_t *wasted = wasted_in_poll(session->port->device, agent == AGENT_PEER), started = monotonic_now();
    struct mad_request request;

    if (*wasted >= MOST_WASTED_PER_POLL)
        return -ECANCELED;

    int r = make_request(session->port, query, argument, &request);
    if (r == 0)
        r = mad_open(session);
    if (r == 0)
        r = session->direct.is_open ? get_directly(session, &request, ret) : get_by_relay(session, &request, ret);
    if (r == -ETIMEDOUT || r == -EBUSY)
        *wasted += monotonic_now() - started;
    if (query == LOCAL_PORT_INFO && r == 0) {
        memory->smp_answered_changes = memory->changes;
        memory->smp_misses = 0;
    } else if (query == LOCAL_PORT_INFO) {
        memory->smp_misses += r == -ETIMEDOUT || r == -EOPNOTSUPP;
    }
    return r;
}

bool mad_port_info_is_open(const struct port *port)
{
    const struct port_memory *memory = &port->memory;

    return memory->smp_answered_changes != 0 && memory->smp_answered_changes == memory->changes &&
           memory->smp_misses < MISSES_OF_A_KEY;
}
