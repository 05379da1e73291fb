/* The silences of the configuration and of the `silence` command, as one. */
#pragma once

#include "daemon/health/subject.h"

struct silencing {
    instant until;      /* 0 if there is no silence; FAR_FUTURE if it has no end */
    const char *reason; /* may be NULL */
};

/* The one that lasts longest, for the check at that place on this subject. */
struct silencing find_silence(const struct subject *s, size_t check);

/* For a check on the node: whether it is silenced on one of the node's devices or ports. */
bool is_silenced_on(const struct subject *node, const struct device_record *record, int port);
