/* Strings that come from devices and people. */
#pragma once

#include "lib/util/buffer.h"

static inline bool equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

static inline bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool ends_with(const char *text, const char *suffix);

/* Copies as much as fits, always terminated. */
void text_copy(char *target, size_t size, const char *text);

/* Removes white space from both ends, in place, and returns the new length. */
size_t text_trim(char *text, size_t length);

/* Appends `text` as printable UTF-8 on one line: control characters and invalid bytes become \xNN. */
void text_add_clean(struct buffer *buffer, const char *text);

/*
 * The same for a name or label, where texts that differ must stay different: a backslash that would pass for the start
 * of such an escape becomes \x5c. Unlike the above, it must not be applied twice.
 */
void text_add_label(struct buffer *buffer, const char *text);

/* A whole unsigned number, decimal or with 0x. -EBADMSG for anything else, -ERANGE past 64 bits. */
int text_to_u64(const char *text, uint64_t *ret);

/* A list of strings that owns them. Zeroed, it is empty. */
struct names {
    char **items;
    size_t count;
};

int names_add(struct names *names, const char *name);
bool names_contain(const struct names *names, const char *name);
/* Sorts as people do: mlx5_2 before mlx5_10. */
void names_sort(struct names *names);
void names_done(struct names *names);
