/* Questions to systemd over the system bus. None starts a unit or activates a service, and each has a deadline. */
#pragma once

#include <systemd/sd-bus.h>

#include "lib/sysfs/tree.h"
#include "lib/util/clock.h"

/* Zeroed, it is closed. Set the deadline before each round of questions. */
struct systemd {
    sd_bus *bus;
    usec_t deadline; /* monotonic */
};

/* Valid during the handler. */
struct unit {
    const char *name, *state, *object;
};

typedef void unit_handler(const struct unit *unit, void *data);

/* Connects to the bus of the node with that root, unless the connection still stands. */
int systemd_connect(struct systemd *systemd, const struct tree *root);
/* Never blocks. */
void systemd_close(struct systemd *systemd);

/* Whether an error means that there is no systemd for us to ask, rather than that it failed to answer. */
bool systemd_is_absent(int error);

/* The units that match these globs, among those that systemd has in memory: all but the stopped and unwanted. */
int systemd_match_units(struct systemd *systemd, const struct names *patterns, unit_handler *handle, void *data);
/* Those of the named units that exist, in memory or not. */
int systemd_find_units(struct systemd *systemd, const struct names *names, unit_handler *handle, void *data);

/* The soft limit on a service's locked memory, in bytes. UINT64_MAX if there is none. */
int systemd_read_memlock(struct systemd *systemd, const struct unit *unit, uint64_t *ret);
