/* The request headers that we read ourselves. */
#pragma once

#include "lib/base.h"

/* Whether an Accept-Encoding header, which may be NULL, allows gzip. */
bool accepts_gzip(const char *header);
