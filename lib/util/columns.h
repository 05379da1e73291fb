/* Text in aligned columns, for a terminal. */
#pragma once

#include "lib/util/text.h"

/* Zeroed but for `headings` and `count`, it is ready. */
struct columns {
    const char *const *headings;
    size_t count;
    bool hide_empty; /* leave out a column in which no row has anything */

    struct buffer cells, text;
};

/* Starts a row of empty cells, which print as "-". */
void columns_add_row(struct columns *columns);
/* Appends to a cell of the last row, after `joint` if it has text already. NULL adds nothing. Text is cleaned. */
void columns_add(struct columns *columns, size_t column, const char *joint, const char *text);
/* Gives a cell of the last row one of the ANSI colours, such as 31 for red. */
void columns_colour(struct columns *columns, size_t column, int colour);

void columns_render(struct columns *columns, struct buffer *out);
void columns_done(struct columns *columns);

/* In bold and that colour, or plain if it is 0. */
void text_add_coloured(struct buffer *out, const char *text, int colour);
/* How many columns of a terminal clean text takes. */
int text_width(const char *text);
/* Appends clean text, cut or padded with spaces to that width. */
void text_add_fitted(struct buffer *out, const char *text, int width);
