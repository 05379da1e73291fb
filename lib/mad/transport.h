/* Sends Gets through /dev/infiniband/umadN. The exporter and hca_exporter_umad both use this. */
#pragma once

#include "lib/mad/query.h"

/* Relative to sysfs. It exists while ib_umad is loaded. */
#define UMAD_CLASS "class/infiniband_mad"

/* One port. Zeroed, it is closed; while it is open, the driver cannot be restarted. */
struct transport {
    bool is_open;
    int fd;
    struct {
        bool registered;
        int id;
    } performance, subnet, vendor;
    uint32_t transaction;
    uint16_t pkey_index; /* for Gets that are routed by LID; set it once the port is open */
};

/* Opens the port that `request` names. Loads no module. */
int transport_open(struct transport *transport, const struct mad_request *request);
void transport_close(struct transport *transport);

/*
 * Asks once, and never again by itself. Fails as mad_decode() does, with -ETIMEDOUT, or with -EOPNOTSUPP on a function
 * without that agent. Hung firmware blocks it.
 */
int transport_get(struct transport *transport, const struct mad_request *request, struct mad_data *ret);
