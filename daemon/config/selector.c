#include "daemon/config/selector.h"

#include <fnmatch.h>
#include <strings.h>

#include "lib/util/text.h"

#define USUAL_DOMAIN "0000:"

bool pattern_matches(const char *pattern, const char *text)
{
    if (!text)
        return false;
    /* Each rule is tried on each port in each poll, and most name just one. */
    return (pattern_is_literal(pattern) ? strcasecmp(pattern, text)
                                        : fnmatch(pattern, text, FNM_CASEFOLD | FNM_NOESCAPE)) == 0;
}

bool pattern_is_literal(const char *pattern)
{
    return !strpbrk(pattern, "*?[");
}

bool pattern_matches_device(const char *pattern, const char *name, const char *address)
{
    /* A name may hold what is special to a pattern. */
    if (pattern_matches(pattern, name) || (name && equal(pattern, name)))
        return true;
    /* Without the colon, "*0" would be meant for mlx5_0 and match every first function. */
    return address && strchr(pattern, ':') &&
           (pattern_matches(pattern, address) ||
            (starts_with(address, USUAL_DOMAIN) && pattern_matches(pattern, address + strlen(USUAL_DOMAIN))));
}

bool selector_matches(const struct selector *selector, const char *name, const char *address, int port)
{
    return (selector->port == NO_PORT || selector->port == port) &&
           (!selector->device || pattern_matches_device(selector->device, name, address));
}
