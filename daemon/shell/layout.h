/* How `top` looks: as a screen of a given size, or as lines for a pipe. Nothing here does I/O. */
#pragma once

#include "daemon/shell/activity.h"

enum order { BY_NAME, BY_TRAFFIC, BY_CONGESTION, ORDERS };

struct viewport {
    int width, height;
    enum order order;
    int first_port; /* layout_screen() brings it within bounds */
    int port_rows;  /* and says here how many fit */
};

/* The first character of each line of a screen. */
enum line_style { LINE_PLAIN = ' ', LINE_HEADING = '=', LINE_NOTABLE = '!' };

/* Appends `height` lines, each a style and then at most `width` columns of text. It sorts the ports. */
void layout_screen(struct activity *activity, const char *host, struct viewport *viewport, struct buffer *out);

/* Appends a line for each port, in fields without spaces. */
void layout_lines(const struct activity *activity, bool with_heading, struct buffer *out);
