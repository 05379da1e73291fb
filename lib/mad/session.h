/* A collector's Gets to one port in one poll: sent directly if we may, or else through hca_exporter_umad. */
#pragma once

#include "lib/mad/transport.h"
#include "lib/rdma/device.h"
#include "lib/util/flag.h"

extern const struct flag mad_flags[];

struct mad_session {
    struct port *port;
    struct transport direct;
    int relay;
};

/* Declares a session that ends with its scope. */
#define MAD_SESSION(name, of_port) CLEANUP(mad_session_done) struct mad_session name = {.port = (of_port), .relay = -1}
void mad_session_done(struct mad_session *session);

/* Whether to try at all: a physical function's InfiniBand port, on the live machine. Asks no firmware. */
bool mad_suits(struct port *port);

/* -EACCES if there is no way to umad, which is logged once, or a shortage. The first Get calls it. */
int mad_open(struct mad_session *session);

/*
 * Whether the port has answered LOCAL_PORT_INFO since its link changed, and still does. Only the link collector
 * asks without this, since under an M_Key each try raises a trap.
 */
bool mad_port_info_is_open(const struct port *port);

/* Whether hca_exporter_umad is set up here, so that being without it may be a matter of moments. */
bool mad_relay_may_come(void);

/* False once Gets to the port itself would fail with -ECANCELED, so that nothing is spent on preparing one. */
bool mad_poll_has_time(const struct port *port);

/*
 * Fails as mad_open() and transport_get() do, or with:
 *   -EBUSY      hca_exporter_umad is late or over its limits
 *   -ECANCELED  this poll has waited long enough for answers that did not come
 */
int mad_get(struct mad_session *session, enum mad_query query, uint16_t argument, struct mad_data *ret);
