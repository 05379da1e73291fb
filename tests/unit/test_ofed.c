#include <errno.h>
#include <stdio.h>

#include "lib/node/ofed.h"
#include "tests/unit/suite.h"

START_TEST(the_version_is_what_the_script_would_print)
{
    static const char *const scripts[][2] = {
        {"if [ \"X$1\" == \"X-s\" ]; then echo OFED-internal-25.10-1.7.1:; exit 0; fi\n", "25.10-1.7.1"},
        {"#!/bin/bash\n  # from OFED-1.5\nif [ \"$1\" == \"-s\" ]; then echo MLNX_OFED_LINUX-2.4-1.0.4:; "
         "exit; fi\n"
         "cat << EOF\nMLNX_OFED_LINUX-2.4-1.0.4 (OFED-2.4-1.0.3):\n",
         "2.4-1.0.4"},
        {"echo 'Shows OFED packages -1'\necho \"MLNX_OFED_LINUX-5.9-0.5.6.0.107:\"", "5.9-0.5.6.0.107"},
        {"cat << EOF\r\nOFED-4.17-1\r\n", "4.17-1"},
    };
    char version[VERSION_SIZE], endless[200];

    FOREACH (script, scripts) {
        ck_assert_int_eq(ofed_parse_info((*script)[0], version), 0);
        ck_assert_str_eq(version, (*script)[1]);
    }
    snprintf(endless, sizeof(endless), "OFED-%064d", 1);
    ck_assert_int_eq(ofed_parse_info(endless, version), -EBADMSG);
    ck_assert_int_eq(ofed_parse_info("OFED-", version), -EBADMSG);
    ck_assert_int_eq(ofed_parse_info("", version), -EBADMSG);
}

START_TEST(a_module_agrees_with_the_longer_version_of_its_package)
{
    ck_assert(ofed_versions_agree("5.8-3.0.7", "5.8-3.0.7.0"));
    ck_assert(ofed_versions_agree("25.10-1.7.1", "25.10-1.7.1"));
    ck_assert(ofed_versions_agree("3.4-1.0.0 (25 Sep 2016)", "3.4-1.0.0.0"));
    ck_assert(!ofed_versions_agree("5.8-3.0.7", "5.8-3.0.70.0"));
    ck_assert(!ofed_versions_agree("5.8-3.0.7", "5.8-4.1.5.0"));
    ck_assert(!ofed_versions_agree("", "5.8-3.0.7.0"));
}

START_TEST(versions_agree_exactly_when_their_shared_numbers_do)
{
    for (int trial = 0; trial < 20000; trial++) {
        unsigned a = (unsigned)random_below(13), b = (unsigned)random_below(13);
        char loaded[VERSION_SIZE], installed[VERSION_SIZE];

        snprintf(loaded, sizeof(loaded), "24.10-1.1.%u", a);
        snprintf(installed, sizeof(installed), "24.10-1.1.%u%s", b, random_below(2) ? ".0" : "");
        if (ofed_versions_agree(loaded, installed) != (a == b))
            ck_abort_msg("%s and %s", loaded, installed);
    }
}

START_TEST(a_module_may_be_a_few_builds_older_than_its_bundle)
{
    ck_assert(ofed_bundle_has_module("25.10-1.2.8", "25.10-1.2.2"));
    ck_assert(ofed_bundle_has_module("25.10-1.3.0.0", "25.10-1.2.9"));
    ck_assert(ofed_bundle_has_module("5.8-3.0.7.0", "5.8-3.0.7"));
    ck_assert(!ofed_bundle_has_module("25.10-1.7.1", "25.10-1.2.2"));
    ck_assert(!ofed_bundle_has_module("25.10-1.2.8", "24.10-1.2.2"));
    ck_assert(!ofed_bundle_has_module("25.10-1.2.2", "25.10-1.2.8"));
    ck_assert(!ofed_bundle_has_module("25.10-1.2.8", "25.10-1.2.x"));
}

SUITE("ofed", a_module_may_be_a_few_builds_older_than_its_bundle, the_version_is_what_the_script_would_print,
      a_module_agrees_with_the_longer_version_of_its_package, versions_agree_exactly_when_their_shared_numbers_do)
