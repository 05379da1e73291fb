#include "daemon/web/headers.h"
#include "tests/unit/suite.h"

START_TEST(gzip_is_sent_only_to_those_who_take_it)
{
    static const char *const yes[] = {"gzip", "GZip",        "br, gzip;q=0.5", "deflate,gzip , br",
                                      "*",    "br;q=0, gzip"};
    static const char *const no[] = {"",      "identity", "gzip;q=0", "gzip; Q=0.000, *",
                                     "*;q=0", "gzipped",  "notgzip",  ","};

    FOREACH (header, yes)
        ck_assert_msg(accepts_gzip(*header), "%s", *header);
    FOREACH (header, no)
        ck_assert_msg(!accepts_gzip(*header), "%s", *header);
    ck_assert(!accepts_gzip(NULL));
}

SUITE("headers", gzip_is_sent_only_to_those_who_take_it)
