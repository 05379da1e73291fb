#include "lib/util/columns.h"

#include <unistr.h>
#include <uniwidth.h>

#define GAP 2

struct cell {
    size_t start; /* in the table's text, where nothing but an empty cell starts at 0 */
    int colour;
};

int text_width(const char *text)
{
    return u8_strwidth((const uint8_t *)text, "UTF-8");
}

void text_add_fitted(struct buffer *out, const char *text, int width)
{
    const uint8_t *start = (const uint8_t *)text, *end = start;
    ucs4_t character;

    for (const uint8_t *next; (next = u8_next(&character, end)); end = next) {
        int needed = MAX(uc_width(character, "UTF-8"), 0);

        if (needed > width)
            break;
        width -= needed;
    }
    buffer_add(out, start, (size_t)(end - start));
    buffer_printf(out, "%*s", MAX(width, 0), "");
}

void text_add_coloured(struct buffer *out, const char *text, int colour)
{
    if (colour)
        buffer_printf(out, "\033[1;%dm%s\033[0m", colour, text);
    else
        buffer_add_text(out, text);
}

void columns_add_row(struct columns *columns)
{
    if (columns->text.size == 0)
        buffer_add(&columns->text, "-", sizeof("-"));
    for (size_t i = 0; i < columns->count; i++)
        buffer_add(&columns->cells, &(struct cell){0}, sizeof(struct cell));
}

static bool has_failed(const struct columns *columns)
{
    return columns->cells.failed || columns->text.failed;
}

static struct cell *last_row(const struct columns *columns)
{
    return BUFFER_ITEMS(&columns->cells, struct cell) + BUFFER_COUNT(&columns->cells, struct cell) - columns->count;
}

void columns_add(struct columns *columns, size_t column, const char *joint, const char *text)
{
    CLEANUP(buffer_done) struct buffer whole = {0};

    if (!text || !*text || has_failed(columns))
        return;

    struct cell *cell = &last_row(columns)[column];
    if (cell->start > 0)
        buffer_printf(&whole, "%s%s", columns->text.data + cell->start, joint);
    text_add_clean(&whole, text);
    cell->start = columns->text.size;
    buffer_add(&columns->text, buffer_text(&whole), whole.size + 1);
    columns->text.failed |= whole.failed;
}

void columns_colour(struct columns *columns, size_t column, int colour)
{
    if (!has_failed(columns))
        last_row(columns)[column].colour = colour;
}

/* 0 for a column that is hidden. */
static int measure(const struct columns *columns, size_t column)
{
    const struct cell *cells = BUFFER_ITEMS(&columns->cells, struct cell);
    int width = text_width(columns->headings[column]);
    bool shown = !columns->hide_empty;

    for (size_t i = column; i < BUFFER_COUNT(&columns->cells, struct cell); i += columns->count) {
        width = MAX(width, text_width(columns->text.data + cells[i].start));
        shown |= cells[i].start > 0;
    }
    return shown ? width : 0;
}

/* `cells` is NULL for the headings. */
static void render_row(const struct columns *columns, const struct cell *cells, const int *widths, struct buffer *out)
{
    int padding = 0;

    for (size_t i = 0; i < columns->count; i++) {
        const char *text = cells ? columns->text.data + cells[i].start : columns->headings[i];

        if (widths[i] == 0)
            continue;
        buffer_printf(out, "%*s", padding, "");
        text_add_coloured(out, text, cells ? cells[i].colour : 0);
        padding = widths[i] - text_width(text) + GAP;
    }
    buffer_add_text(out, "\n");
}

void columns_render(struct columns *columns, struct buffer *out)
{
    AUTO_FREE int *widths = calloc(columns->count, sizeof(*widths));

    if (!widths || has_failed(columns)) {
        out->failed = true;
        return;
    }
    for (size_t i = 0; i < columns->count; i++)
        widths[i] = measure(columns, i);
    render_row(columns, NULL, widths, out);
    for (size_t i = 0; i < BUFFER_COUNT(&columns->cells, struct cell); i += columns->count)
        render_row(columns, BUFFER_ITEMS(&columns->cells, struct cell) + i, widths, out);
}

void columns_done(struct columns *columns)
{
    buffer_done(&columns->cells);
    buffer_done(&columns->text);
}
