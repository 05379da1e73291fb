/* The request headers that we read ourselves. */
#pragma once

#include "lib/util/base.h"

/* Whether an Accept-Encoding header, which may be NULL, allows gzip. */
bool accepts_gzip(const char *header);

#define MAX_USER_NAME 255
#define MAX_PASSWORD 255

struct login {
    char name[MAX_USER_NAME + 1], password[MAX_PASSWORD + 1];
};

/* Reads an Authorization header, which may be NULL. False unless it is a whole login of the Basic scheme. */
bool parse_basic_login(const char *header, struct login *ret);
