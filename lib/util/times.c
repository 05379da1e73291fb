#include "lib/util/times.h"

#include <ctype.h>
#include <errno.h>
#include <strings.h>

#include "lib/util/base.h"

static const char *skip_spaces(const char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    return text;
}

/* Returns what follows the time of day, which may be left out; NULL if that is malformed. */
static const char *read_time_of_day(const char *text, struct tm *parts)
{
    if (!*text)
        return text;
    text = strptime(text + (toupper((unsigned char)*text) == 'T'), "%H:%M", parts);
    return text && *text == ':' ? strptime(text, ":%S", parts) : text;
}

int parse_date(const char *text, usec_t *ret)
{
    struct tm parts = {.tm_isdst = -1};

    if (!(text = strptime(skip_spaces(text), "%Y-%m-%d", &parts)) ||
        !(text = read_time_of_day(skip_spaces(text), &parts)))
        return -EINVAL;
    text = skip_spaces(text);

    bool has_zone = *text, is_utc = strcasecmp(text, "Z") == 0 || strcasecmp(text, "UTC") == 0;
    if (has_zone && !is_utc && (!(text = strptime(text, "%z", &parts)) || *skip_spaces(text)))
        return -EINVAL;

    int day = parts.tm_mday;
    long offset = parts.tm_gmtoff;
    time_t seconds = has_zone ? timegm(&parts) - offset : mktime(&parts);
    /* Both would turn 31 April into 1 May. */
    if (seconds <= 0 || parts.tm_mday != day)
        return -EINVAL;
    *ret = (usec_t)seconds * SECOND;
    return 0;
}

struct phrase date_phrase(usec_t time)
{
    struct phrase phrase = {""};
    time_t seconds = (time_t)(time / SECOND);
    struct tm parts;

    if (!localtime_r(&seconds, &parts) || strftime(phrase.text, sizeof(phrase.text), "%F %T %Z", &parts) == 0)
        phrase.text[0] = '\0';
    return phrase;
}
