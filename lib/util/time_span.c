/* parse_time_span(), of times.h. */
#include <ctype.h>
#include <strings.h>

#include "lib/util/text.h"
#include "lib/util/times.h"

#define DIGITS "0123456789"
#define LONGEST_TEXT 80
#define EXAMPLES "such as 90m, 03:00, 3am, 'yesterday 22:15', '2027-01-04 03:00' or Unix seconds"

/* What the text leaves open. */
enum day { ANY_DAY, ANY_WEEK, ANY_YEAR, THAT_DAY };

/* A time as it was typed, before it is known which day is meant. */
struct typed {
    bool is_exact; /* it is `time`, and nothing else is set */
    usec_t time;

    struct tm parts;
    enum day day;
    int weekday;
    time_t seconds; /* how long the time named lasts: a minute for 03:00; 0 for a whole day */
    bool has_offset;
    long offset;
};

static const char *skip_gap(const char *text)
{
    text += strspn(text, " \t,");
    return starts_with(text, "at ") ? text + strlen("at ") : text;
}

/* Each of these readers returns what follows, or NULL. */
static const char *read_word(const char *text, const char *word)
{
    size_t length = strlen(word);

    return strncasecmp(text, word, length) == 0 && !isalpha((unsigned char)text[length]) ? text + length : NULL;
}

static const char *read_day(const char *text, const struct tm *today, struct typed *typed)
{
    static const struct {
        const char *format;
        enum day day;
    } forms[] = {
        {"%Y-%m-%d", THAT_DAY}, {"%Y/%m/%d", THAT_DAY}, {"%b %d", ANY_YEAR}, {"%d %b", ANY_YEAR}, {"%a", ANY_WEEK}};
    const char *rest;

    if ((rest = read_word(text, "today")) || (rest = read_word(text, "yesterday"))) {
        struct tm noon = {
            .tm_year = today->tm_year, .tm_mon = today->tm_mon, .tm_mday = today->tm_mday - (*text == 'y')};

        timegm(&noon);
        typed->parts.tm_mon = noon.tm_mon;
        typed->parts.tm_mday = noon.tm_mday;
        typed->parts.tm_year = noon.tm_year;
        typed->day = THAT_DAY;
        return rest;
    }
    FOREACH (form, forms) {
        struct tm parts = *today;

        /* Or 01/02/03 would pass for a date in the year 1. */
        if (!(rest = strptime(text, form->format, &parts)) || parts.tm_year < 70 || *rest == ':')
            continue;
        typed->parts.tm_year = parts.tm_year;
        typed->parts.tm_mon = parts.tm_mon;
        typed->parts.tm_mday = parts.tm_mday;
        typed->weekday = parts.tm_wday;
        typed->day = form->day;
        return rest + (*rest == 't' && isdigit((unsigned char)rest[1]));
    }
    return NULL;
}

static const char *read_clock(const char *text, struct typed *typed)
{
    static const struct {
        const char *format;
        time_t seconds;
    } forms[] = {{"%I:%M:%S %p", 1}, {"%I:%M %p", 60}, {"%I %p", 60}, {"%H:%M:%S", 1},
                 {"%H:%M", 60},      {"midnight", 60}, {"noon", 60}};

    FOREACH (form, forms) {
        struct tm parts = {.tm_hour = equal(form->format, "noon") ? 12 : 0};
        const char *rest = strptime(text, form->format, &parts);

        if (!rest)
            continue;
        typed->parts.tm_hour = parts.tm_hour;
        typed->parts.tm_min = parts.tm_min;
        typed->parts.tm_sec = MIN(parts.tm_sec, 59);
        typed->seconds = form->seconds;
        /* Logs give fractions of a second. */
        return form->seconds == 1 && (*rest == '.' || *rest == ',') ? rest + 1 + strspn(rest + 1, DIGITS) : rest;
    }
    return NULL;
}

/* A name must be UTC or one of the local zone's, as we print them. */
static const char *read_zone(const char *text, struct typed *typed)
{
    struct tm parts = {0};
    const char *rest;

    if ((rest = read_word(text, "utc")) || (rest = read_word(text, "gmt")) || (rest = read_word(text, "z")) ||
        (rest = strptime(text, "%z", &parts))) {
        typed->has_offset = true;
        typed->offset = parts.tm_gmtoff;
        return rest;
    }
    for (int is_summer = 0; is_summer < 2; is_summer++)
        if (*tzname[is_summer] && (rest = read_word(text, tzname[is_summer]))) {
            typed->parts.tm_isdst = is_summer;
            return rest;
        }
    return NULL;
}

/* A day, a time of day and a zone, in any order. A weekday may stand before a date, as systemd prints it. */
static bool read_calendar(const char *text, usec_t now, struct typed *typed)
{
    time_t seconds = (time_t)(now / SECOND);
    struct tm today;
    bool has_zone = false;

    localtime_r(&seconds, &today);
    typed->parts =
        (struct tm){.tm_year = today.tm_year, .tm_mon = today.tm_mon, .tm_mday = today.tm_mday, .tm_isdst = -1};
    for (const char *rest; *text; text = skip_gap(rest)) {
        rest = typed->day <= ANY_WEEK ? read_day(text, &today, typed) : NULL;
        if (!rest && typed->seconds == 0)
            rest = read_clock(text, typed);
        if (!rest && typed->seconds > 0 && !has_zone && (rest = read_zone(text, typed)))
            has_zone = true;
        /* `date` prints the year last. */
        if (!rest && typed->day == ANY_YEAR && strspn(text, DIGITS) == 4 && (rest = strptime(text, "%Y", &today))) {
            typed->parts.tm_year = today.tm_year;
            typed->day = THAT_DAY;
        }
        if (!rest)
            return false;
    }
    return typed->day != ANY_DAY || typed->seconds > 0;
}

static bool read_age(char *text, usec_t now, struct typed *typed)
{
    usec_t age = 0;

    if (ends_with(text, " ago"))
        text[strlen(text) - strlen(" ago")] = '\0';
    if (!equal(text, "now") &&
        parse_duration(text + (starts_with(text, "now-") ? strlen("now-") : *text == '-'), &age) < 0)
        return false;
    *typed = (struct typed){true, now - MIN(age, now)};
    return true;
}

/* Returns NULL, or what is wrong. */
static const char *read_time(const char *given, usec_t now, struct typed *typed)
{
    char lower[LONGEST_TEXT + 1], *text = lower;

    if (strlen(given) > LONGEST_TEXT)
        return "is too long for a time";
    /* Slurm's logs have brackets around their times. */
    for (size_t i = 0; i <= strlen(given); i++)
        lower[i] = (char)(given[i] == '[' || given[i] == ']' ? ' ' : tolower((unsigned char)given[i]));
    text_trim(lower, strlen(lower));
    text += *text == '@';

    size_t digits = strspn(text, DIGITS);
    const char *rest = text + digits + (text[digits] == '.' ? 1 + strspn(text + digits + 1, DIGITS) : 0);
    if (digits > 0 && !*rest) {
        if (digits > 10)
            return "is too large for Unix seconds; are these milliseconds?";
        if (digits < 9 && !equal(text, "0") && *lower != '@')
            return "is ambiguous: give a unit, as in 3h, or a time of day, as in 03:00 or 3am";
        *typed = (struct typed){true, strtoull(text, NULL, 10) * SECOND, .seconds = 1};
        return NULL;
    }
    if (read_calendar(text, now, typed) || read_age(text, now, typed))
        return NULL;
    if (digits > 0 && digits <= 2 && text[digits] && strchr("/.-", text[digits]))
        return "is ambiguous: write a date as 2027-01-04, and a time of day as 03:00";
    return "is not a time, " EXAMPLES;
}

/*
 * The start or the end of the time named, that many days or years on. -1 if there is no such day. Of an hour that comes
 * twice as summer time ends, it takes the first for a start and the second for an end.
 */
static time_t on_day(const struct typed *typed, int shift, bool is_end)
{
    struct tm day = typed->parts;
    time_t found = -1;

    if (typed->day == ANY_YEAR)
        day.tm_year += shift;
    timegm(&day);
    if (day.tm_mday != typed->parts.tm_mday)
        return -1;
    day.tm_mday += typed->day == ANY_YEAR ? 0 : shift;

    time_t as_utc = timegm(&day);
    if (typed->day == ANY_WEEK && day.tm_wday != typed->weekday)
        return -1;
    if (typed->has_offset)
        return as_utc - typed->offset + (is_end ? typed->seconds - 1 : 0);
    day.tm_mday += is_end && typed->seconds == 0;
    for (int is_summer = 0; is_summer < 2; is_summer++) {
        struct tm parts = day;

        parts.tm_isdst = is_summer;
        time_t time = mktime(&parts);
        if (parts.tm_isdst == is_summer && typed->parts.tm_isdst != !is_summer &&
            (found < 0 || is_end == (time > found)))
            found = time;
    }
    day.tm_isdst = typed->parts.tm_isdst;
    return (found < 0 ? mktime(&day) : found) + (is_end ? typed->seconds - 1 : 0);
}

/* The first that ends after `from`; or without that, the last that began by `now`. NEVER if there is none. */
static usec_t resolve(const struct typed *typed, bool is_end, usec_t now, usec_t from)
{
    /* A week, or from one leap year to the next; and a day more, since another zone may be in tomorrow. */
    const int reach = typed->day == THAT_DAY ? 0 : 8;
    int first = typed->day == ANY_DAY, step = -1;

    if (typed->is_exact)
        return typed->time + (is_end && typed->seconds > 0 ? SECOND - 1 : 0);
    if (from != NEVER && typed->day == ANY_DAY) {
        first = -(int)((now - MIN(from, now)) / (24 * HOUR)) - 2;
        step = 1;
    }
    for (int i = 0; i <= reach; i++) {
        time_t start = on_day(typed, first + i * step, false), end = on_day(typed, first + i * step, true);

        if (start >= 0 && (reach == 0 || (step > 0 ? (usec_t)end >= from / SECOND : (usec_t)start <= now / SECOND)))
            return is_end ? (usec_t)end * SECOND + SECOND - 1 : (usec_t)start * SECOND;
    }
    return NEVER;
}

static int take_end(const char *text, bool is_end, usec_t now, usec_t *from, usec_t *ret, struct buffer *complaint)
{
    struct typed typed = {0};
    const char *problem = text ? read_time(text, now, &typed) : NULL;

    if (!text)
        return 0;
    if (!problem && (*ret = resolve(&typed, is_end, now, *from)) == NEVER)
        problem = "is not in the calendar";
    if (!problem) {
        /* 00:10 after 23:50 is on the next day. After "3d" it is simply the last one. */
        *from = typed.is_exact && typed.seconds == 0 ? NEVER : *ret;
        return 0;
    }

    char start[LONGEST_TEXT + 1];
    text_copy(start, sizeof(start), text);
    buffer_printf(complaint, "%s: '", is_end ? "until" : "since");
    text_add_clean(complaint, start);
    buffer_printf(complaint, "' %s", problem);
    return -EINVAL;
}

int parse_time_span(const char *since, const char *until, usec_t now, struct time_span *ret, struct buffer *complaint)
{
    usec_t from = NEVER;

    tzset();
    *ret = (struct time_span){0, NEVER};
    if (take_end(since, false, now, &from, &ret->since, complaint) < 0 ||
        take_end(until, true, now, &from, &ret->until, complaint) < 0)
        return -EINVAL;
    if (ret->since <= ret->until)
        return 0;
    buffer_printf(complaint, "since (%s) is later than until (%s)", DATE_TEXT(ret->since), DATE_TEXT(ret->until));
    return -EINVAL;
}
