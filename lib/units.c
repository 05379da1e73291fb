#include "lib/units.h"

#include <ctype.h>
#include <errno.h>
#include <strings.h>

#include "lib/text.h"

#define DAY (24 * HOUR)
#define LONGEST_DURATION (3650 * DAY)

static usec_t find_time_unit(const char *word, size_t length)
{
    static const struct {
        usec_t size;
        const char *spellings[6];
    } units[] = {
        {MILLISECOND, {"ms", "msec", "millisecond", "milliseconds"}},
        {SECOND, {"s", "sec", "secs", "second", "seconds"}},
        {MINUTE, {"m", "min", "mins", "minute", "minutes"}},
        {HOUR, {"h", "hr", "hrs", "hour", "hours"}},
        {DAY, {"d", "day", "days"}},
    };

    FOREACH (unit, units)
        for (const char *const *spelling = unit->spellings; *spelling; spelling++)
            if (strlen(*spelling) == length && strncasecmp(word, *spelling, length) == 0)
                return unit->size;
    return 0;
}

int parse_duration(const char *text, usec_t *ret)
{
    double total = 0;

    text += strspn(text, " \t");
    if (equal(text, "0")) {
        *ret = 0;
        return 0;
    }
    do {
        size_t digits = strspn(text, "0123456789."), letters = 0;
        char *end;
        double amount = strtod(text, &end);

        /* strtod also takes signs, exponents and "inf". */
        if (digits == 0 || end != text + digits)
            return -EINVAL;
        text = end + strspn(end, " \t");
        while (isalpha((unsigned char)text[letters]))
            letters++;
        usec_t unit = find_time_unit(text, letters);
        if (!unit)
            return -EINVAL;
        total += amount * (double)unit;
        text += letters + strspn(text + letters, " \t");
    } while (*text);

    if (total > (double)LONGEST_DURATION)
        return -ERANGE;
    *ret = (usec_t)__builtin_llround(total);
    return 0;
}
