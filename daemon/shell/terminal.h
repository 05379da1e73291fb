/* The whole screen of a terminal, through ncurses, which is loaded only now so that the daemon does not carry it. */
#pragma once

#include "lib/util/buffer.h"
#include "lib/util/clock.h"

enum key { NO_KEY, QUIT, SORT, LINE_UP, LINE_DOWN, PAGE_UP, PAGE_DOWN, FIRST, LAST, REDRAW };

/* False, with a line in the log, if the library is missing or the terminal cannot place its cursor. */
bool terminal_open(void);
/* Puts the terminal back as it was. */
void terminal_close(void);

void terminal_size(int *ret_width, int *ret_height);
/* Shows what layout_screen() made, and cuts it up. */
void terminal_draw(struct buffer *lines);
/* Returns early for a signal, too. */
enum key terminal_await_key(usec_t timeout);
