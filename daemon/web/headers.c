#include "daemon/web/headers.h"

#include <string.h>
#include <strings.h>

/* Whether the parameters of one coding, up to the next comma, hold a weight of zero. */
static bool is_refused(const char *parameters)
{
    parameters += strspn(parameters, " \t;");
    return strncasecmp(parameters, "q=", 2) == 0 && !(strtod(parameters + 2, NULL) > 0);
}

bool accepts_gzip(const char *header)
{
    bool by_wildcard = false;

    for (const char *coding = header; coding; coding = strchr(coding, ',')) {
        coding += strspn(coding, ", \t");
        size_t length = strcspn(coding, ",; \t");

        if (length == strlen("gzip") && strncasecmp(coding, "gzip", length) == 0)
            return !is_refused(coding + length);
        if (length == 1 && *coding == '*')
            by_wildcard = !is_refused(coding + length);
    }
    return by_wildcard;
}
