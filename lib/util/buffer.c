#include "lib/util/buffer.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "lib/util/shortage.h"

#define FIRST_CAPACITY 512
#define WORTH_RETURNING ((size_t)128 << 10)
#define READ_SIZE 4096

char *buffer_grow(struct buffer *buffer, size_t size)
{
    /* One spare byte keeps room for the terminator of buffer_text(). */
    size_t needed = buffer->size + size + 1;
    size_t capacity = MAX(MAX(needed, buffer->capacity * 2), FIRST_CAPACITY);
    char *data = needed > size ? realloc(buffer->data, capacity) : NULL;

    if (!data) {
        shortage_note(-ENOMEM);
        buffer->failed = true;
        return NULL;
    }
    buffer->data = data;
    buffer->capacity = capacity;
    return data + buffer->size;
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    for (size_t room = 128;;) {
        char *place = buffer_reserve(buffer, room);
        va_list arguments;

        if (!place)
            return;
        va_start(arguments, format);
        int length = vsnprintf(place, room + 1, format, arguments);
        va_end(arguments);
        if (length < 0) {
            buffer->failed = true;
            return;
        }
        if ((size_t)length <= room) {
            buffer->size += (size_t)length;
            return;
        }
        room = (size_t)length;
    }
}

const char *buffer_text(struct buffer *buffer)
{
    if (!buffer->data)
        return "";
    buffer->data[buffer->size] = '\0';
    return buffer->data;
}

int buffer_read(struct buffer *buffer, int fd, size_t limit)
{
    for (buffer->size = 0; buffer->size <= limit;) {
        char *room = buffer_reserve(buffer, READ_SIZE);

        if (!room)
            return -ENOMEM;

        ssize_t size = read(fd, room, READ_SIZE);
        if (size <= 0)
            return size < 0 ? -errno : 0;
        buffer->size += (size_t)size;
    }
    return -EFBIG;
}

void buffer_reuse(struct buffer *buffer)
{
    if (buffer->capacity > WORTH_RETURNING && buffer->capacity / 8 > buffer->size)
        buffer_done(buffer);
    buffer->size = 0;
    buffer->failed = false;
}

void buffer_done(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}
