#include "daemon/web/clients.h"

#include <netinet/in.h>
#include <sys/resource.h>

void clients_init(struct clients *clients)
{
    struct rlimit descriptors;

    *clients = (struct clients){.capacity = MAX_CLIENTS};
    /* The other half stays free for the collectors. */
    if (getrlimit(RLIMIT_NOFILE, &descriptors) == 0)
        clients->capacity = MIN(MAX_CLIENTS, descriptors.rlim_cur / 2);
    FOREACH (line, clients->lines)
        TAILQ_INIT(line);
}

static void join_line(struct clients *clients, struct client *client, enum standing standing)
{
    client->standing = standing;
    if (standing == NEWCOMER)
        client->deadline = monotonic_now() + FIRST_REQUEST_TIMEOUT;
    TAILQ_INSERT_TAIL(&clients->lines[standing], client, line);
    clients->counts[standing]++;
}

static void leave_line(struct clients *clients, struct client *client)
{
    if (client->standing == EVICTED)
        return;
    TAILQ_REMOVE(&clients->lines[client->standing], client, line);
    clients->counts[client->standing]--;
    client->standing = EVICTED;
}

static unsigned origin_of(const struct sockaddr *peer)
{
    unsigned origin = 0;

    if (peer->sa_family == AF_INET)
        return ntohl(((const struct sockaddr_in *)peer)->sin_addr.s_addr) % ORIGINS;
    if (peer->sa_family == AF_INET6)
        FOREACH (byte, ((const struct sockaddr_in6 *)peer)->sin6_addr.s6_addr)
            origin = (origin << 8 | *byte) % ORIGINS;
    return origin;
}

struct client *clients_add(struct clients *clients, int fd, const struct sockaddr *peer)
{
    struct client *client = calloc(1, sizeof(*client));

    if (client) {
        client->fd = fd;
        client->origin = origin_of(peer);
        join_line(clients, client, NEWCOMER);
    }
    return client;
}

void clients_remove(struct clients *clients, struct client *client)
{
    if (client)
        leave_line(clients, client);
    free(client);
}

void clients_note_served(struct clients *clients, struct client *client)
{
    if (client->standing == EVICTED)
        return;
    leave_line(clients, client);
    join_line(clients, client, SERVED);
}

void clients_note_unserved(struct clients *clients, struct client *client)
{
    if (client->standing != SERVED)
        return;
    leave_line(clients, client);
    join_line(clients, client, NEWCOMER);
}

size_t clients_count(const struct clients *clients)
{
    return clients->counts[NEWCOMER] + clients->counts[SERVED];
}

static void shut_down(struct clients *clients, struct client *client)
{
    shutdown(client->fd, SHUT_RDWR);
    leave_line(clients, client);
}

void clients_evict(struct clients *clients)
{
    /*
     * From the longer line, so that half the places always stay with each kind: a flood of silent connections cannot
     * reach a scraper's kept one, and a crowd of kept ones cannot push out a scraper that has just connected.
     */
    enum standing line = clients->counts[NEWCOMER] >= clients->counts[SERVED] ? NEWCOMER : SERVED;
    struct client *client, *chosen = NULL;
    uint16_t places[ORIGINS] = {0};

    /* Within it, the longest waiting of the origin that has the most places. */
    for (client = TAILQ_FIRST(&clients->lines[line]); client; client = TAILQ_NEXT(client, line))
        places[client->origin]++;
    for (client = TAILQ_FIRST(&clients->lines[line]); client; client = TAILQ_NEXT(client, line))
        if (!chosen || places[client->origin] > places[chosen->origin])
            chosen = client;
    if (chosen)
        shut_down(clients, chosen);
}

bool clients_evict_reader(struct clients *clients)
{
    struct client *client = TAILQ_FIRST(&clients->lines[SERVED]);

    while (client && !client->is_reading)
        client = TAILQ_NEXT(client, line);
    if (client)
        shut_down(clients, client);
    return client;
}

usec_t clients_next_deadline(const struct clients *clients)
{
    const struct client *oldest = TAILQ_FIRST(&clients->lines[NEWCOMER]);

    return oldest ? oldest->deadline : NEVER;
}

void clients_expire(struct clients *clients, usec_t now)
{
    while (clients_next_deadline(clients) <= now)
        shut_down(clients, TAILQ_FIRST(&clients->lines[NEWCOMER]));
}
