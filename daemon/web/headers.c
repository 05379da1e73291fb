#include "daemon/web/headers.h"

#include <gnutls/gnutls.h>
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

static bool split_login(const char *text, size_t size, struct login *ret)
{
    const char *colon = memchr(text, ':', size);

    /* bcrypt would stop at a NUL, and accept whatever follows it. */
    if (!colon || memchr(text, '\0', size))
        return false;

    size_t name_size = (size_t)(colon - text), password_size = size - name_size - 1;
    if (name_size > MAX_USER_NAME || password_size > MAX_PASSWORD)
        return false;
    *ret = (struct login){0};
    memcpy(ret->name, text, name_size);
    memcpy(ret->password, colon + 1, password_size);
    return true;
}

bool parse_basic_login(const char *header, struct login *ret)
{
    static const char scheme[] = "Basic ";
    gnutls_datum_t decoded;

    if (!header || strncasecmp(header, scheme, strlen(scheme)) != 0)
        return false;
    header += strlen(scheme);

    const gnutls_datum_t encoded = {(unsigned char *)(uintptr_t)header, (unsigned)strlen(header)};
    if (gnutls_base64_decode2(&encoded, &decoded) < 0)
        return false;

    bool whole = decoded.size > 0 && split_login((const char *)decoded.data, decoded.size, ret);
    if (decoded.size > 0)
        explicit_bzero(decoded.data, decoded.size);
    gnutls_free(decoded.data);
    return whole;
}
