#include "daemon/web/bodies.h"

#include <string.h>

/* Both must be passed, since on a large node the caches alone, which hold ten bodies at most, outgrow any size. */
#define MOST_BODIES 16
#define MOST_BYTES ((size_t)32 * 1024 * 1024)

struct body {
    size_t size;
    char data[];
};

static size_t held_bodies, held_bytes;

static void release(void *data)
{
    struct body *body = (struct body *)(void *)((char *)data - offsetof(struct body, data));

    held_bodies--;
    held_bytes -= body->size;
    free(body);
}

struct MHD_Response *body_response_new(const void *data, size_t size)
{
    struct body *body = malloc(sizeof(*body) + size);

    if (!body)
        return NULL;
    body->size = size;
    memcpy(body->data, data, size);
    held_bodies++;
    held_bytes += size;

    struct MHD_Response *response = MHD_create_response_from_buffer_with_free_callback(size, body->data, release);
    if (!response)
        release(body->data);
    return response;
}

bool bodies_are_crowded(void)
{
    return held_bodies > MOST_BODIES && held_bytes > MOST_BYTES;
}
