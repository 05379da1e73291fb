#include "lib/util/log.h"

#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

#include "lib/util/text.h"

#define PATIENCE_MILLISECONDS 200

int log_level = LOG_INFO;
static bool to_journal, never_waits;

void log_open(void)
{
    /* The variable is inherited, so it counts only if it names our own standard error. */
    const char *stream = getenv("JOURNAL_STREAM");
    struct stat status;
    char own[48];

    if (!stream || fstat(STDERR_FILENO, &status) < 0)
        return;
    snprintf(own, sizeof(own), "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    to_journal = equal(stream, own);
}

void log_never_wait(void)
{
    never_waits = true;
}

bool log_is_journal(void)
{
    return to_journal;
}

/* A reader that is merely slow gets a moment. One that has used it up gets no more until it reads again. */
static bool has_room(void)
{
    static atomic_bool is_full;

    is_full = poll(&(struct pollfd){STDERR_FILENO, POLLOUT}, 1, is_full ? 0 : PATIENCE_MILLISECONDS) == 0;
    return !is_full;
}

__attribute__((format(printf, 3, 0))) static void put_line(FILE *stream, struct buffer *line, const char *format,
                                                           va_list arguments)
{
    char message[1024];

    vsnprintf(message, sizeof(message), format, arguments);
    text_add_clean(line, message);
    buffer_add_text(line, "\n");
    fputs(buffer_text(line), stream);
}

void log_at(int level, const char *format, ...)
{
    static const char *const words[LOG_DEBUG + 1] = {
        [LOG_ERR] = "error: ",
        [LOG_WARNING] = "warning: ",
        [LOG_DEBUG] = "debug: ",
    };
    CLEANUP(buffer_done) struct buffer line = {0};
    va_list arguments;

    if (level > log_level)
        return;
    if (to_journal)
        buffer_printf(&line, "<%d>", level);
    else
        buffer_printf(&line, "%s: %s", program_invocation_short_name, words[level] ? words[level] : "");
    va_start(arguments, format);
    flockfile(stderr);
    if (!never_waits || has_room())
        put_line(stderr, &line, format, arguments);
    funlockfile(stderr);
    va_end(arguments);
}

void say(const char *format, ...)
{
    CLEANUP(buffer_done) struct buffer line = {0};
    va_list arguments;

    va_start(arguments, format);
    put_line(stdout, &line, format, arguments);
    va_end(arguments);
}

const char *error_text(int error)
{
    switch (-error) {
    case EBADMSG:
        return "Malformed value";
    case ENODATA:
        return "Empty value";
    case E2BIG:
        return "More than the limit";
    default:
        return strerror(-error);
    }
}
