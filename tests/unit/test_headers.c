#include "daemon/web/headers.h"
#include "tests/unit/suite.h"

START_TEST(gzip_is_sent_only_to_those_who_take_it)
{
    static const char *const yes[] = {"gzip", "GZip", "br, gzip;q=0.5", "deflate,gzip , br", "*", "br;q=0, gzip"};
    static const char *const no[] = {"",      "identity", "gzip;q=0", "gzip; Q=0.000, *",
                                     "*;q=0", "gzipped",  "notgzip",  ","};

    FOREACH (header, yes)
        ck_assert_msg(accepts_gzip(*header), "%s", *header);
    FOREACH (header, no)
        ck_assert_msg(!accepts_gzip(*header), "%s", *header);
    ck_assert(!accepts_gzip(NULL));
}

START_TEST(a_login_is_split_at_its_first_colon)
{
    struct login login;

    ck_assert(parse_basic_login("basic  YW5uOmE6Yg==", &login));
    ck_assert_str_eq(login.name, "ann");
    ck_assert_str_eq(login.password, "a:b");
}

START_TEST(anything_else_is_no_login)
{
    /* In order: "ann:a" under another scheme, "ann", "ann:a\0b", and what is not base64. */
    static const char *const headers[] = {
        "Bearer YW5uOmE=", "Basic YW5u", "Basic YW5uOmEAYg==", "Basic ann:a", "Basic ", "Basic", "", NULL};
    struct login login;

    FOREACH (header, headers)
        ck_assert_msg(!parse_basic_login(*header, &login), "%s", *header);
}

SUITE("headers", gzip_is_sent_only_to_those_who_take_it, a_login_is_split_at_its_first_colon, anything_else_is_no_login)
