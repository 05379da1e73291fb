/*
 * The socket to hca_exporter_umad, of type SOCK_SEQPACKET. A connection is about one port and lasts for part of a poll.
 * Each struct mad_request on it gets one struct relay_reply.
 */
#pragma once

#include "lib/mad/query.h"

#define RELAY_SOCKET "/run/hca_exporter_umad.sock"

/* How long either side waits for the other. It leaves systemd the time to start the program. */
#define RELAY_PATIENCE SECOND

struct relay_reply {
    int32_t result; /* 0 or a negative errno */
    struct mad_data data;
};

/* Returns a descriptor. */
int relay_connect(const char *path);

/*
 * Fails as transport_get() does, with -EBUSY if the program is late or over its limits, and with -ECONNRESET if it will
 * not serve us. After -EBUSY an answer may still come, so the connection is of no more use.
 */
int relay_get(int fd, const struct mad_request *request, struct mad_data *ret);
