/*
 * Times HTTP requests on one kept loopback connection, and prints each one's nanoseconds. It does as little as a client
 * can, so that the server is what is measured. Usage: client PORT PATH ENCODING COUNT PAUSE_MICROSECONDS
 */
#include <arpa/inet.h>
#include <err.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "lib/util/base.h"

#define LARGEST_RESPONSE ((size_t)64 << 20)

static uint64_t nanoseconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static bool is_complete(const char *response, size_t size)
{
    static const char length_header[] = "Content-Length: ", last_chunk[] = "\r\n0\r\n\r\n";
    const char *body = memmem(response, size, "\r\n\r\n", 4);

    if (!body)
        return false;
    const char *length = memmem(response, (size_t)(body - response), length_header, strlen(length_header));
    if (length)
        return size >= (size_t)(body + 4 - response) + strtoul(length + strlen(length_header), NULL, 10);
    return memcmp(response + size - strlen(last_chunk), last_chunk, strlen(last_chunk)) == 0;
}

static uint64_t time_request(int fd, const char *request, char *response)
{
    uint64_t started = nanoseconds();
    size_t size = 0;

    if (write(fd, request, strlen(request)) < 0)
        err(1, "send");
    do {
        ssize_t added = read(fd, response + size, LARGEST_RESPONSE - size);

        if (added <= 0)
            errx(1, "the response was cut short");
        size += (size_t)added;
    } while (!is_complete(response, size));
    if (memcmp(response, "HTTP/1.1 200", strlen("HTTP/1.1 200")) != 0)
        errx(1, "%.30s", response);
    return nanoseconds() - started;
}

int main(int argc, char **argv)
{
    if (argc != 6)
        errx(2, "usage: client PORT PATH ENCODING COUNT PAUSE_MICROSECONDS");

    const struct sockaddr_in server = {AF_INET, htons((uint16_t)strtoul(argv[1], NULL, 10)), {htonl(INADDR_LOOPBACK)}};
    size_t count = strtoul(argv[4], NULL, 10);
    useconds_t pause = (useconds_t)strtoul(argv[5], NULL, 10);
    AUTO_FREE uint64_t *times = calloc(count, sizeof(*times));
    AUTO_FREE char *response = malloc(LARGEST_RESPONSE);
    AUTO_CLOSE int fd = socket(AF_INET, SOCK_STREAM, 0);
    char request[512];

    if (!times || !response || connect(fd, (const struct sockaddr *)&server, sizeof(server)) < 0)
        err(1, "connect");
    snprintf(request, sizeof(request), "GET %s HTTP/1.1\r\nHost: localhost\r\nAccept-Encoding: %s\r\n\r\n", argv[2],
             argv[3]);
    FOREACH_N (time, times, count) {
        *time = time_request(fd, request, response);
        if (pause > 0)
            usleep(pause);
    }
    FOREACH_N (time, times, count)
        printf("%ju\n", (uintmax_t)*time);
    return 0;
}
