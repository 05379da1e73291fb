#include "daemon/web/request_size.h"

#include <gnutls/gnutls.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

/* What RFC 9110 asks a server to take. It fits in the half of the memory that the library starts reading into. */
#define MAX_TARGET 8000
/* Their records fit in the other half. A scrape needs at most one for each collector. */
#define MAX_ARGUMENTS 100
/* The library's record of an argument, a header or a cookie. */
#define RECORD_SIZE 64
#define OWN_RESPONSE_HEADERS 1024

#define TEXT(number) #number
#define AS_TEXT(macro) TEXT(macro)

static bool refuse(struct MHD_Connection *connection, unsigned status, const char *text)
{
    int fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    const union MHD_ConnectionInfo *tls = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION);
    char response[512];

    snprintf(response, sizeof(response),
             "HTTP/1.1 %u %s\r\nConnection: close\r\nContent-Type: text/plain; charset=utf-8\r\n"
             "Content-Length: %zu\r\n\r\n%s",
             status, MHD_get_reason_phrase_for(status), strlen(text), text);
    /* One try: only a client that does not read has no room for it. */
    if (tls && tls->tls_session)
        (void)gnutls_record_send(tls->tls_session, response, strlen(response));
    else
        (void)send(fd, response, strlen(response), MSG_NOSIGNAL | MSG_DONTWAIT);
    shutdown(fd, SHUT_RDWR);
    return true;
}

bool refuse_long_target(struct MHD_Connection *connection, const char *target)
{
    size_t arguments = 0;

    if (!target)
        return false;
    for (const char *mark = strchr(target, '?'); mark; mark = strchr(mark + 1, '&'))
        arguments++;
    if (arguments > MAX_ARGUMENTS)
        return refuse(connection, MHD_HTTP_URI_TOO_LONG,
                      "A query may have at most " AS_TEXT(MAX_ARGUMENTS) " arguments.\n");
    return strlen(target) > MAX_TARGET &&
           refuse(connection, MHD_HTTP_URI_TOO_LONG,
                  "A path and its query may have at most " AS_TEXT(MAX_TARGET) " bytes.\n");
}

bool refuse_large_headers(struct MHD_Connection *connection, size_t reserved)
{
    const char *cookies = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_COOKIE);
    size_t size = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_REQUEST_HEADER_SIZE)->header_size;

    size += cookies ? strlen(cookies) : 0; /* The library splits a copy. */
    size += RECORD_SIZE * (size_t)MHD_get_connection_values(
                              connection, MHD_GET_ARGUMENT_KIND | MHD_HEADER_KIND | MHD_COOKIE_KIND, NULL, NULL);
    return size + reserved + OWN_RESPONSE_HEADERS > CONNECTION_MEMORY &&
           refuse(connection, MHD_HTTP_REQUEST_HEADER_FIELDS_TOO_LARGE,
                  "The request's headers are too large or too many.\n");
}
