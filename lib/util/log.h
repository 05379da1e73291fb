/* One line per message on standard error, with a priority that the journal understands. Any thread may log. */
#pragma once

#include <stdatomic.h>
#include <syslog.h>

#include "lib/util/base.h"

/* These three are used before the first thread starts. */
extern int log_level;
void log_open(void);
/* For the daemon: from now on a line is dropped if whoever reads the log has stopped doing so. */
void log_never_wait(void);

bool log_is_journal(void);

void log_at(int level, const char *format, ...) PRINTF_LIKE(2);

#define log_error(...) log_at(LOG_ERR, __VA_ARGS__)
#define log_warning(...) log_at(LOG_WARNING, __VA_ARGS__)
#define log_info(...) log_at(LOG_INFO, __VA_ARGS__)
#define log_debug(...) log_at(LOG_DEBUG, __VA_ARGS__)

/* Logs an error and yields `error`, for `return log_failure(r, ...)`. */
#define log_failure(error, ...) (log_error(__VA_ARGS__), (error))

/* For a fallback that would otherwise be announced on every poll of every device. */
#define log_once(level, ...)                                                                                           \
    do {                                                                                                               \
        static atomic_flag said = ATOMIC_FLAG_INIT;                                                                    \
        if (!atomic_flag_test_and_set(&said))                                                                          \
            log_at(level, __VA_ARGS__);                                                                                \
    } while (0)

/* A command's result: one line on standard output, made as safe for a terminal as the log is. */
void say(const char *format, ...) PRINTF_LIKE(1);

/* Describes a negative errno, in the senses that this program gives to some of them. */
const char *error_text(int error);
