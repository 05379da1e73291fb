#include "daemon/web/clients.h"

#include <sys/socket.h>

void clients_init(struct clients *clients)
{
    *clients = (struct clients){0};
    FOREACH (line, clients->lines)
        TAILQ_INIT(line);
}

static void join_line(struct clients *clients, struct client *client, enum standing standing)
{
    client->standing = standing;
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

struct client *clients_add(struct clients *clients, int fd)
{
    struct client *client = calloc(1, sizeof(*client));

    if (client) {
        client->fd = fd;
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

bool clients_are_full(const struct clients *clients)
{
    return clients->counts[NEWCOMER] + clients->counts[SERVED] >= MAX_CLIENTS;
}

void clients_evict(struct clients *clients)
{
    /*
     * From the longer line, so that half the places always stay with each kind: a flood of silent connections
     * cannot reach a scraper's kept one, and a crowd of kept ones cannot push out a scraper that has just
     * connected.
     */
    enum standing line = clients->counts[NEWCOMER] >= clients->counts[SERVED] ? NEWCOMER : SERVED;
    struct client *client = TAILQ_FIRST(&clients->lines[line]);

    if (!client)
        return;
    shutdown(client->fd, SHUT_RDWR);
    leave_line(clients, client);
}
