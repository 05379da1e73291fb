/* What the two ends of a cable can do, and who is at the other end, by directed-route SMPs. */
#pragma once

#include "lib/mad/query.h"
#include "lib/rdma/link.h"

#define NODE_DESCRIPTION_SIZE 64

struct link_mode {
    enum link_speed speed;
    unsigned lanes; /* 0 if unknown */
};

struct survey {
    struct link_mode active;
    struct link_mode best, enabled; /* the fastest and widest that both ends support, and have enabled */
    uint64_t peer_guid;
    unsigned peer_port;
    char peer_description[NODE_DESCRIPTION_SIZE + 1]; /* any bytes */
};

typedef int survey_getter(void *context, enum mad_query query, uint16_t argument, struct mad_data *ret);

/*
 * Sends at most five Gets to the neighbour, and none after one that times out. Fails as `get` does, or with:
 *   -ENOLINK       the link is down, or went down meanwhile
 *   -ENOKEY        the port itself did not answer, as one with an M_Key would not
 *   -EPERM         the port itself refused: it has an M_Key or no subnet management, or its firmware erred
 *   -EKEYREJECTED  the neighbour did not answer, and the port shows that its subnet manager protects Gets
 */
int survey_link(survey_getter *get, void *context, struct survey *ret);
