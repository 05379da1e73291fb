#include "lib/util/table.h"

#include <errno.h>

#include "lib/util/text.h"

int table_find_number(const char *text, const char *name, uint64_t *ret)
{
    for (const char *line = text; *line; line += strcspn(line, "\n"), line += *line == '\n') {
        size_t gap = starts_with(line, name) ? strspn(line + strlen(name), " \t") : 0;

        if (gap > 0) {
            const char *value = line + strlen(name) + gap;
            AUTO_FREE char *number = strndup(value, strcspn(value, " \t\r\n"));

            return number ? text_to_u64(number, ret) : -ENOMEM;
        }
    }
    return -EBADMSG;
}
