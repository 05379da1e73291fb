/* Matching patterns against devices, ports and versions. */
#pragma once

#include "lib/util/base.h"
#include "lib/util/target.h"

/* Which devices or ports something is about. */
struct selector {
    const char *device; /* a shell pattern for the name or the PCI address; NULL for any */
    int port;           /* NO_PORT for any */
};

/* Whether a shell pattern matches, in any case. A NULL text matches nothing. */
bool pattern_matches(const char *pattern, const char *text);
bool pattern_is_literal(const char *pattern);

/* `name` and `address` may be NULL. A PCI address also matches without its domain, as lspci prints it. */
bool pattern_matches_device(const char *pattern, const char *name, const char *address);
bool selector_matches(const struct selector *selector, const char *name, const char *address, int port);
