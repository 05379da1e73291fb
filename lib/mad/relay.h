/*
 * The socket to hca_exporter_umad, of type SOCK_SEQPACKET. A connection is about one port and lasts for part of a poll.
 * Each struct mad_request on it gets one struct relay_reply. lib/privileged/ has the other requests.
 */
#pragma once

#include "lib/mad/query.h"

#define RELAY_SOCKET "/run/hca_exporter_umad.sock"

/* Its path, which a flag sets before the first thread starts. */
extern const char *relay_socket;

/* How long either side waits for the other. It leaves systemd the time to start the program. */
#define RELAY_PATIENCE SECOND

struct relay_reply {
    int32_t result; /* 0 or a negative errno */
    struct mad_data data;
};

/* Returns a descriptor. */
int relay_connect(const char *path);

/*
 * Sends a request and returns the int32_t with which its reply begins. Fails with -EBUSY if the program is late or over
 * its limits, with -ECONNRESET if it will not serve us, and with -EPROTO for a reply of another size. After -EBUSY an
 * answer may still come, so the connection is of no more use.
 */
int relay_exchange(int fd, const void *request, size_t request_size, void *reply, size_t reply_size, usec_t patience);

/* Fails as that and transport_get() do. */
int relay_get(int fd, const struct mad_request *request, struct mad_data *ret);
