#include "lib/util/flag.h"

#include <strings.h>

#include "lib/util/text.h"
#include "lib/util/units.h"

const char *flag_switch(const char *text, void *target)
{
    bool on = strcasecmp(text, "true") == 0;

    if (!on && strcasecmp(text, "false") != 0)
        return "true or false";
    *(bool *)target = on;
    return NULL;
}

const char *flag_text(const char *text, void *target)
{
    *(const char **)target = text;
    return *text ? NULL : "a value";
}

const char *flag_list(const char *text, void *target)
{
    AUTO_FREE char *copy = strdup(text);

    if (!copy)
        return "less than all memory";
    for (char *rest = copy, *item; (item = strsep(&rest, ","));)
        if (text_trim(item, strlen(item)) == 0 || names_add(target, item) < 0)
            return "one value, or several between commas";
    return NULL;
}

const char *flag_number(const char *text, void *target)
{
    return text_to_u64(text, target) < 0 ? "a whole number" : NULL;
}

const char *flag_duration(const char *text, void *target)
{
    return parse_duration(text, target) < 0 ? "a duration such as 500ms, 5s or 1m" : NULL;
}
