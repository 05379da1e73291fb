/* Small language helpers that every file may use. Functions report failure as a negative errno. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is a declarator. */
#define FOREACH_N(item, array, count)                                                                                  \
    for (__typeof__((array)[0]) *item = (array), *item##_end = (count) ? item + (count) : item; item != item##_end;    \
         item++)
#define FOREACH(item, array) FOREACH_N (item, array, LENGTH(array))
/* NOLINTEND(bugprone-macro-parentheses) */

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define UNUSED __attribute__((unused))

/* Calls function(&variable) when the variable leaves its scope. */
#define CLEANUP(function) __attribute__((cleanup(function)))
#define AUTO_FREE CLEANUP(free_pointer)
#define AUTO_CLOSE CLEANUP(close_descriptor)

/* Moves a pointer out of a variable, so that its cleanup leaves it alone. */
#define TAKE(variable)                                                                                                 \
    __extension__({                                                                                                    \
        __typeof__(variable) taken = (variable);                                                                       \
        (variable) = NULL;                                                                                             \
        taken;                                                                                                         \
    })

/* Whether a failure was our own want of descriptors or memory, which says nothing about what was asked for. */
static inline bool is_shortage(int error)
{
    return error == -EMFILE || error == -ENFILE || error == -ENOMEM;
}

static inline void free_pointer(void *pointer)
{
    free(*(void **)pointer);
}

static inline void close_descriptor(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}
