#include "daemon/shell/terminal.h"

#define NCURSES_NOMACROS
#include <curses.h>
#include <dlfcn.h>
#include <locale.h>
#include <poll.h>

#include "daemon/shell/layout.h"
#include "lib/util/log.h"

#define LIBRARY "libncursesw.so.6"

/* term.h has these, among hundreds of macros with names such as `lines`. */
int setupterm(const char *name, int fd, int *status);
struct term *set_curterm(struct term *terminal);
int del_curterm(struct term *terminal);

/* clang-format off */
#define FUNCTIONS(F) \
    F(setupterm) F(tigetstr) F(set_curterm) F(del_curterm) \
    F(initscr) F(endwin) F(cbreak) F(noecho) F(keypad) F(nodelay) F(curs_set) \
    F(getmaxx) F(getmaxy) F(werase) F(wmove) F(wattrset) F(waddstr) F(wrefresh) F(clearok) F(wgetch)
/* clang-format on */

static struct {
#define MEMBER(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses): a declarator */
    FUNCTIONS(MEMBER)
} curses;

static WINDOW *window;

static bool load(void)
{
    static const struct {
        const char *name;
        void *target;
    } symbols[] = {
#define ROW(name) {#name, &curses.name},
        FUNCTIONS(ROW)};
    void *library = dlopen(LIBRARY, RTLD_NOW);

    FOREACH (symbol, symbols)
        if (!library || !(*(void **)symbol->target = dlsym(library, symbol->name)))
            return false;
    return true;
}

/* initscr() would end the program for a terminal that it does not know. */
static bool has_full_screen(void)
{
    char move_cursor[] = "cup";
    int status;
    bool found = curses.setupterm(NULL, STDOUT_FILENO, &status) == OK && curses.tigetstr(move_cursor);

    curses.del_curterm(curses.set_curterm(NULL));
    return found;
}

bool terminal_open(void)
{
    if (!load()) {
        log_info("printing lines, since the full screen needs " LIBRARY);
        return false;
    }
    if (!has_full_screen()) {
        log_info("printing lines, since TERM names no terminal with a full screen");
        return false;
    }
    setlocale(LC_CTYPE, "");
    window = curses.initscr();
    curses.cbreak();
    curses.noecho();
    curses.keypad(window, true);
    curses.nodelay(window, true);
    curses.curs_set(0);
    return true;
}

void terminal_close(void)
{
    curses.endwin();
}

void terminal_size(int *ret_width, int *ret_height)
{
    *ret_width = curses.getmaxx(window);
    *ret_height = curses.getmaxy(window);
}

void terminal_draw(struct buffer *lines)
{
    int row = 0;

    curses.werase(window);
    (void)buffer_text(lines);
    for (char *rest = lines->data, *line; (line = strsep(&rest, "\n")) && *line; row++) {
        curses.wattrset(window, (int)(*line == LINE_HEADING ? A_REVERSE : *line == LINE_NOTABLE ? A_BOLD : A_NORMAL));
        curses.wmove(window, row, 0);
        curses.waddstr(window, line + 1);
    }
    curses.wrefresh(window);
}

static enum key take_key(void)
{
    static const struct {
        int code;
        enum key key;
    } keys[] = {
        {'q', QUIT},           {'Q', QUIT},       {'s', SORT},      {'S', SORT},          {KEY_UP, LINE_UP},
        {KEY_DOWN, LINE_DOWN}, {'k', LINE_UP},    {'j', LINE_DOWN}, {KEY_PPAGE, PAGE_UP}, {KEY_NPAGE, PAGE_DOWN},
        {' ', PAGE_DOWN},      {KEY_HOME, FIRST}, {KEY_END, LAST},
    };
    int code = curses.wgetch(window);

    FOREACH (known, keys)
        if (known->code == code)
            return known->key;
    /* Ctrl-L, after something else wrote to the terminal. */
    if (code == '\f')
        curses.clearok(window, true);
    return code == ERR ? NO_KEY : REDRAW;
}

enum key terminal_await_key(usec_t timeout)
{
    struct pollfd input = {isatty(STDIN_FILENO) ? STDIN_FILENO : -1, POLLIN};
    enum key key = take_key();

    if (key != NO_KEY)
        return key;
    (void)poll(&input, 1, (int)(timeout / MILLISECOND) + 1);
    return input.revents & POLLHUP || !isatty(STDOUT_FILENO) ? QUIT : take_key();
}
