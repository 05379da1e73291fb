/* Chooses which connection must go when there are too many, so that idle ones cannot lock a scraper out. */
#pragma once

#include <sys/queue.h>
#include <sys/socket.h>

#include "lib/util/base.h"
#include "lib/util/clock.h"

#define MAX_CLIENTS 256
/* From connecting to the first request that we answer, however the bytes trickle in. */
#define FIRST_REQUEST_TIMEOUT (10 * SECOND)
/* Addresses are hashed to this many origins, so that a flood from one is paid for by that one. */
#define ORIGINS 1021

enum standing { NEWCOMER, SERVED, EVICTED };

struct client {
    int fd;
    unsigned origin;
    enum standing standing;
    bool is_reading;     /* a response that is not yet wholly sent */
    usec_t deadline;     /* of a newcomer */
    struct visit *visit; /* the guard's */
    TAILQ_ENTRY(client) line;
};

struct clients {
    TAILQ_HEAD(, client) lines[EVICTED]; /* each with the longest waiting first */
    size_t counts[EVICTED], capacity;
};

void clients_init(struct clients *clients);
struct client *clients_add(struct clients *clients, int fd, const struct sockaddr *peer);
void clients_remove(struct clients *clients, struct client *client);

/* The client completed a request that we answered. */
void clients_note_served(struct clients *clients, struct client *client);
/* Its request was not let in, which makes it a newcomer, with no more time if it was one already. */
void clients_note_unserved(struct clients *clients, struct client *client);

size_t clients_count(const struct clients *clients);
/* Shuts one connection down, which makes the HTTP library close it. */
void clients_evict(struct clients *clients);
/* Likewise the one that has been reading a response for longest. False if none is. */
bool clients_evict_reader(struct clients *clients);

/* When clients_expire() next has a newcomer to shut down, or NEVER. */
usec_t clients_next_deadline(const struct clients *clients);
void clients_expire(struct clients *clients, usec_t now);
