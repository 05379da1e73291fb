/* The floor: libmicrohttpd on its own thread, sending standard input as a ready response. Usage: bare_server PORT */
#include <arpa/inet.h>
#include <err.h>
#include <microhttpd.h>
#include <stdio.h>

#include "lib/util/base.h"

static enum MHD_Result answer(void *response, struct MHD_Connection *connection, UNUSED const char *path,
                              UNUSED const char *method, UNUSED const char *version, UNUSED const char *upload,
                              UNUSED size_t *upload_size, void **request)
{
    if (*request)
        return MHD_queue_response(connection, MHD_HTTP_OK, response);
    *request = response;
    return MHD_YES;
}

int main(int argc, char **argv)
{
    static char body[16 << 20];

    if (argc != 2)
        errx(2, "usage: bare_server PORT <BODY");

    struct sockaddr_in address = {AF_INET, htons((uint16_t)strtoul(argv[1], NULL, 10)), {htonl(INADDR_LOOPBACK)}};
    struct MHD_Response *response =
        MHD_create_response_from_buffer(fread(body, 1, sizeof(body), stdin), body, MHD_RESPMEM_PERSISTENT);
    if (!MHD_start_daemon(MHD_USE_EPOLL_INTERNAL_THREAD, 0, NULL, NULL, answer, response, MHD_OPTION_SOCK_ADDR,
                          &address, MHD_OPTION_END))
        errx(1, "cannot listen");
    puts("listening");
    fflush(stdout);
    pause();
    return 0;
}
