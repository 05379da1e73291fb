#include "lib/util/units.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <strings.h>

#include "lib/util/real.h"
#include "lib/util/text.h"

#define DAY (24 * HOUR)
#define LONGEST_DURATION (3650 * DAY)
#define FASTEST_RATE 1e14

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
    *ret = (usec_t)nearest(total);
    return 0;
}

/* Reads a number that is not negative, and returns the unit after it, or NULL. */
static const char *split_quantity(const char *text, double *ret)
{
    char *end;

    text += strspn(text, " \t");
    *ret = strtod(text, &end);
    /* strtod also takes signs, hexadecimal and "inf". */
    if (!isdigit((unsigned char)text[*text == '.']) || end > text + strspn(text, "0123456789.eE+-") || !isfinite(*ret))
        return NULL;
    return end + strspn(end, " \t");
}

static bool is_one_of(const char *word, const char *const *spellings)
{
    while (*spellings && strcasecmp(word, *spellings) != 0)
        spellings++;
    return *spellings;
}

int parse_bit_rate(const char *text, double *ret)
{
    static const char prefixes[] = "MGT";
    static const char *const bits[] = {"", "bit", "bits", "bit/s", "bits/s", "bit/sec", "bits/sec", "be", "e", NULL};
    static const char *const bits_if_lower_case[] = {"b", "b/s", "bps", "b/sec", NULL};
    double amount;
    const char *unit = split_quantity(text, &amount);
    const char *prefix = unit && *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;

    if (!prefix || !(is_one_of(unit + 1, bits) || (unit[1] == 'b' && is_one_of(unit + 1, bits_if_lower_case))))
        return -EINVAL;

    double rate = amount * 1e6 / 8;
    for (; prefix > prefixes; prefix--)
        rate *= 1000;
    if (rate <= 0 || rate > FASTEST_RATE)
        return -ERANGE;
    *ret = rate;
    return 0;
}

int parse_ratio(const char *text, double *ret)
{
    double amount;
    const char *unit = split_quantity(text, &amount);

    if (!unit || (*unit && !equal(unit, "%")))
        return -EINVAL;
    amount /= *unit ? 100 : 1;
    if (amount > 1)
        return -ERANGE;
    *ret = amount;
    return 0;
}

int parse_degrees(const char *text, double *ret)
{
    double amount;
    const char *unit = split_quantity(text, &amount);

    if (!unit || !is_one_of(unit, (const char *const[]){"", "C", "°C", "K", NULL}))
        return -EINVAL;
    *ret = amount;
    return 0;
}

struct phrase duration_phrase(usec_t duration)
{
    static const struct {
        usec_t size;
        const char *name;
    } units[] = {{DAY, "days"}, {HOUR, "h"}, {MINUTE, "min"}, {SECOND, "s"}, {MILLISECOND, "ms"}};
    struct phrase phrase;
    size_t i = 0;

    while (i + 1 < LENGTH(units) && duration < 2 * units[i].size)
        i++;
    snprintf(phrase.text, sizeof(phrase.text), "%.0f %s", (double)duration / (double)units[i].size, units[i].name);
    return phrase;
}

struct phrase bit_rate_phrase(double bytes_per_second)
{
    struct phrase phrase;

    snprintf(phrase.text, sizeof(phrase.text), "%g Gb/s", nearest(bytes_per_second * 8 / 1e8) / 10);
    return phrase;
}

struct phrase size_phrase(double bytes)
{
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB"};
    struct phrase phrase;
    size_t i = 0;

    for (; i + 1 < LENGTH(units) && bytes >= 1024; i++)
        bytes /= 1024;
    snprintf(phrase.text, sizeof(phrase.text), "%g %s", nearest(bytes * 10) / 10, units[i]);
    return phrase;
}

struct phrase count_phrase(double count)
{
    char digits[sizeof("18446744073709551616")];
    int length = snprintf(digits, sizeof(digits), "%.0f", MIN(MAX(count, 0), 0x1p64));
    struct phrase phrase = {""};

    for (int i = 0, end = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            phrase.text[end++] = ',';
        phrase.text[end++] = digits[i];
    }
    return phrase;
}
