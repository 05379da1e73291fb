/* Chooses which connection must go when there are too many, so that idle ones cannot lock a scraper out. */
#pragma once

#include <sys/queue.h>

#include "lib/base.h"

#define MAX_CLIENTS 256

enum standing { NEWCOMER, SERVED, EVICTED };

struct client {
    int fd;
    enum standing standing;
    TAILQ_ENTRY(client) line;
};

struct clients {
    TAILQ_HEAD(, client) lines[EVICTED]; /* each with the longest waiting first */
    size_t counts[EVICTED];
};

void clients_init(struct clients *clients);
struct client *clients_add(struct clients *clients, int fd);
void clients_remove(struct clients *clients, struct client *client);

/* The client completed a request that we answered. */
void clients_note_served(struct clients *clients, struct client *client);

bool clients_are_full(const struct clients *clients);
/* Shuts one connection down, which makes the HTTP library close it. */
void clients_evict(struct clients *clients);
