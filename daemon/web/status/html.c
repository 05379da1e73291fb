#include "daemon/web/status/html.h"

#include <stdarg.h>

#include "lib/util/text.h"

static void add_escaped(struct buffer *out, const char *text)
{
    CLEANUP(buffer_done) struct buffer clean = {0};

    text_add_clean(&clean, text);
    out->failed |= clean.failed;
    FOREACH_N (character, clean.data, clean.size)
        if (strchr("<>&\"'", *character))
            buffer_printf(out, "&#%d;", *character);
        else
            buffer_add(out, character, 1);
}

void html_add(struct buffer *out, const char *markup, ...)
{
    va_list arguments;

    va_start(arguments, markup);
    for (const char *place; (place = strchr(markup, '$')); markup = place + 1) {
        const char *text = va_arg(arguments, const char *);

        buffer_add(out, markup, (size_t)(place - markup));
        add_escaped(out, text ? text : "");
    }
    buffer_add_text(out, markup);
    va_end(arguments);
}

const char *status_word(enum status status)
{
    static const char *const words[] = {"Healthy", "Warning", "Critical", "Cannot tell"};

    return words[status];
}

void html_add_status(struct buffer *out, enum status status)
{
    html_add(out, "<span class='badge $'>$</span>", status_name(status), status_word(status));
}

void html_add_pending(struct buffer *out)
{
    buffer_add_text(out, "<span class='badge unknown'>Pending</span>");
}

void html_add_quiet(struct buffer *out, const char *word)
{
    html_add(out, "<span class='badge quiet'>$</span>", word);
}
