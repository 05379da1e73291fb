/* What libFuzzer calls, and what the fuzzers share. */
#pragma once

#include <string.h>

#include "lib/util/base.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A property that must hold for any input. */
#define REQUIRE(condition) ((condition) ? (void)0 : abort())

/* The input as a C string, to be freed. */
static inline char *as_text(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);

    REQUIRE(text);
    return text;
}
