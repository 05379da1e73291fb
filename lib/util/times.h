/* Points in time as people type and read them. Each is in microseconds of Unix time. */
#pragma once

#include "lib/util/units.h"

/* "2027-01-04 18:00", with optional seconds and a T, Z or offset as in RFC 3339; or a date alone, for its start.
 * Without a zone it is local time. */
int parse_date(const char *text, usec_t *ret);

/* "2027-01-04 18:00:00 CET", in local time. */
struct phrase date_phrase(usec_t time);
#define DATE_TEXT(time) (date_phrase(time).text)
