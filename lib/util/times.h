/* Points in time as people type and read them. Each is in microseconds of Unix time. */
#pragma once

#include "lib/util/buffer.h"
#include "lib/util/units.h"

/* "2027-01-04 18:00", with optional seconds and a T, Z or offset as in RFC 3339; or a date alone, for its start.
 * Without a zone it is local time. */
int parse_date(const char *text, usec_t *ret);

/* Both ends belong to it. */
struct time_span {
    usec_t since, until;
};

/*
 * Takes times in the past as docs/events.md lists them: "03:00", "yesterday 3am", "90m" and so on. NULL leaves an end
 * open. On failure, appends a sentence that says what is wrong.
 */
int parse_time_span(const char *since, const char *until, usec_t now, struct time_span *ret, struct buffer *complaint);

/* "2027-01-04 18:00:00 CET", in local time. */
struct phrase date_phrase(usec_t time);
#define DATE_TEXT(time) (date_phrase(time).text)
