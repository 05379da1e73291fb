/* Accept-Encoding and Authorization. */
#include <gnutls/gnutls.h>

#include "daemon/web/headers.h"
#include "lib/util/text.h"
#include "tests/fuzz/fuzz.h"

static bool accepts_gzip_between(const char *before, const char *header, const char *after)
{
    CLEANUP(buffer_done) struct buffer whole = {0};

    buffer_printf(&whole, "%s%s%s", before, header, after);
    return accepts_gzip(buffer_text(&whole));
}

static void check_encodings(const char *header)
{
    bool accepted = accepts_gzip(header);

    REQUIRE(!accepted || strcasestr(header, "gzip") || strchr(header, '*'));
    REQUIRE(accepts_gzip_between("br;q=0, ", header, ", zstd") == accepted);
    REQUIRE(!accepts_gzip_between("gzip;q=0,", header, ""));
    REQUIRE(strcasestr(header, "gzip") || accepts_gzip_between("", header, ",gzip"));
}

/* Any bytes, once encoded, come back whole if they are a login within the limits, and otherwise not at all. */
static void check_round_trip(const uint8_t *data, size_t size, const char *text)
{
    CLEANUP(buffer_done) struct buffer header = {0};
    const gnutls_datum_t plain = {(unsigned char *)(uintptr_t)data, (unsigned)size};
    size_t name_size = strcspn(text, ":");
    gnutls_datum_t encoded;
    struct login login;

    if (size == 0)
        return;
    REQUIRE(gnutls_base64_encode2(&plain, &encoded) == 0);
    buffer_printf(&header, "Basic %.*s", (int)encoded.size, encoded.data);
    gnutls_free(encoded.data);

    bool valid =
        strlen(text) == size && name_size < size && name_size <= MAX_USER_NAME && size - name_size - 1 <= MAX_PASSWORD;
    REQUIRE(parse_basic_login(buffer_text(&header), &login) == valid);
    REQUIRE(!valid || (strlen(login.name) == name_size && starts_with(text, login.name) &&
                       equal(login.password, text + name_size + 1)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = as_text(data, size);
    struct login login;

    check_encodings(text);
    check_round_trip(data, size, text);
    if (parse_basic_login(text, &login))
        REQUIRE(strncasecmp(text, "basic ", strlen("basic ")) == 0 && !strchr(login.name, ':'));
    return 0;
}
