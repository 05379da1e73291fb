/* A growing run of bytes, or of equal structures. Zeroed, it is empty. */
#pragma once

#include <string.h>

#include "lib/util/base.h"

struct buffer {
    char *data;
    size_t size, capacity;
    bool failed; /* Memory ran out and something is missing; lets callers check once, at the end. */
};

/* Makes room for `size` more bytes and returns their place, or NULL. The caller advances buffer->size. */
char *buffer_grow(struct buffer *buffer, size_t size);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
/* Replaces the contents with all that is left to read. -EFBIG past `limit` bytes. */
int buffer_read(struct buffer *buffer, int fd, size_t limit);
/* Empties it for another round. It keeps its memory, unless the last round needed far less. */
void buffer_reuse(struct buffer *buffer);
void buffer_done(struct buffer *buffer);

static inline char *buffer_reserve(struct buffer *buffer, size_t size)
{
    return size < buffer->capacity - buffer->size ? buffer->data + buffer->size : buffer_grow(buffer, size);
}

static inline bool buffer_add(struct buffer *buffer, const void *data, size_t size)
{
    char *place = buffer_reserve(buffer, size);

    if (!place)
        return false;
    memcpy(place, data, size);
    buffer->size += size;
    return true;
}

static inline void buffer_add_text(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text));
}

/* The contents as a C string, valid until the next change. */
const char *buffer_text(struct buffer *buffer);

/* The contents as an array. */
#define BUFFER_ITEMS(buffer, type) ((type *)(void *)(buffer)->data)
#define BUFFER_COUNT(buffer, type) ((buffer)->size / sizeof(type))
