#include "daemon/web/http.h"

#include <errno.h>
#include <sys/socket.h>

#include "daemon/timer.h"
#include "daemon/web/clients.h"
#include "daemon/web/listen.h"
#include "lib/log.h"
#include "lib/text.h"

/* Holds a request's line and headers, and so limits them. */
#define CONNECTION_MEMORY ((size_t)16 * 1024)
#define FIRST_REQUEST_SECONDS 10U
/* Longer than Prometheus keeps an idle connection, so that it is never we who close one under it. */
#define IDLE_SECONDS 330U
#define ACCEPT_PAUSE (50 * MILLISECOND)
/* The library has renamed its constant between the versions that we support. */
#define CONTENT_TOO_LARGE 413

struct http {
    http_handler *handle;
    void *handler_data;
    struct MHD_Daemon *daemon;
    struct listeners listeners;
    struct clients clients;
    sd_event_source *accepting[MAX_LISTENERS], *traffic, *timeout, *resume;
    usec_t timeout_at;
    bool accept_failed;
};

struct MHD_Response *http_response_new(const char *content_type, const void *body, size_t size)
{
    struct MHD_Response *response =
        MHD_create_response_from_buffer(size, (void *)(uintptr_t)body, MHD_RESPMEM_MUST_COPY);

    if (response && MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, content_type) == MHD_NO)
        MHD_destroy_response(TAKE(response));
    return response;
}

enum MHD_Result http_reply(struct MHD_Connection *connection, unsigned status, struct MHD_Response *response)
{
    if (!response)
        return MHD_NO;
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

enum MHD_Result http_reply_text(struct MHD_Connection *connection, unsigned status, const char *text)
{
    struct MHD_Response *response = http_response_new("text/plain; charset=utf-8", text, strlen(text));

    if (response && status == MHD_HTTP_METHOD_NOT_ALLOWED)
        MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
    return http_reply(connection, status, response);
}

static bool announces_body(struct MHD_Connection *connection)
{
    const char *length =
        MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_CONTENT_LENGTH);

    return (length && !equal(length, "0")) ||
           MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_TRANSFER_ENCODING);
}

static enum MHD_Result on_request(void *data, struct MHD_Connection *connection, const char *path,
                                  const char *method, UNUSED const char *version, UNUSED const char *upload,
                                  UNUSED size_t *upload_size, void **request)
{
    struct http *http = data;

    /* The first call comes with the headers. A reply then closes the connection, which suits only refusals.
     */
    if (!*request) {
        *request = http;
        if (!equal(method, MHD_HTTP_METHOD_GET) && !equal(method, MHD_HTTP_METHOD_HEAD))
            return http_reply_text(connection, MHD_HTTP_METHOD_NOT_ALLOWED,
                                   "Only GET and HEAD are supported.\n");
        if (announces_body(connection))
            return http_reply_text(connection, CONTENT_TOO_LARGE, "A request may not have a body.\n");
        return MHD_YES;
    }

    struct client *client =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    if (!client)
        return MHD_NO;
    if (client->standing == NEWCOMER)
        MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, IDLE_SECONDS);
    clients_note_served(&http->clients, client);
    return http->handle(connection, path, http->handler_data);
}

static void on_connection(void *data, struct MHD_Connection *connection, void **context,
                          enum MHD_ConnectionNotificationCode event)
{
    struct http *http = data;

    if (event == MHD_CONNECTION_NOTIFY_CLOSED) {
        clients_remove(&http->clients, TAKE(*context));
        return;
    }
    *context = clients_add(
        &http->clients, MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
    MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, FIRST_REQUEST_SECONDS);
}

static void run(struct http *http)
{
    MHD_UNSIGNED_LONG_LONG milliseconds;

    MHD_run(http->daemon);
    if (MHD_get_timeout(http->daemon, &milliseconds) == MHD_NO)
        return;
    /* A timer that is too early only makes us look again, and leaving it saves a system call per request. */
    usec_t at = monotonic_now() + MIN(milliseconds * MILLISECOND, HOUR);
    if (at < http->timeout_at) {
        http->timeout_at = at;
        timer_arm(http->timeout, at);
    }
}

static int on_traffic(UNUSED sd_event_source *source, UNUSED int fd, UNUSED uint32_t events, void *http)
{
    run(http);
    return 0;
}

static int on_timeout(UNUSED sd_event_source *timer, UNUSED uint64_t due, void *data)
{
    struct http *http = data;

    http->timeout_at = NEVER;
    run(http);
    return 0;
}

static void set_accepting(struct http *http, bool on)
{
    FOREACH_N (source, http->accepting, http->listeners.count)
        (void)sd_event_source_set_enabled(*source, on ? SD_EVENT_ON : SD_EVENT_OFF);
}

static int on_resume(UNUSED sd_event_source *timer, UNUSED uint64_t due, void *http)
{
    set_accepting(http, true);
    return 0;
}

/* We accept, and not the library, which at its limit would stop and leave a scraper waiting behind idle
 * clients. */
static int on_acceptable(UNUSED sd_event_source *source, int listener, UNUSED uint32_t events, void *data)
{
    struct http *http = data;
    struct sockaddr_storage peer;
    socklen_t size = sizeof(peer);
    int fd = accept4(listener, (struct sockaddr *)&peer, &size, SOCK_CLOEXEC | SOCK_NONBLOCK);

    if (fd >= 0) {
        if (http->accept_failed)
            log_info("accepting connections recovered");
        http->accept_failed = false;
        if (clients_are_full(&http->clients))
            clients_evict(&http->clients);
        MHD_add_connection(http->daemon, fd, (struct sockaddr *)&peer, size);
    } else if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) {
        if (!http->accept_failed)
            log_warning("cannot accept a connection: %s", error_text(-errno));
        http->accept_failed = true;
        clients_evict(&http->clients);
        set_accepting(http, false);
        timer_arm(http->resume, monotonic_now() + ACCEPT_PAUSE);
    }
    run(http);
    return 0;
}

static int attach(struct http *http, sd_event *event)
{
    int epoll_fd = MHD_get_daemon_info(http->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    int r = sd_event_add_io(event, &http->traffic, epoll_fd, EPOLLIN, on_traffic, http);

    if (r >= 0)
        r = timer_new(event, &http->timeout, on_timeout, http);
    if (r >= 0)
        r = timer_new(event, &http->resume, on_resume, http);
    for (size_t i = 0; r >= 0 && i < http->listeners.count; i++)
        r = sd_event_add_io(event, &http->accepting[i], http->listeners.fds[i], EPOLLIN, on_acceptable, http);
    if (r >= 0)
        set_accepting(http, false);
    return r;
}

static int start_library(struct http *http)
{
    /* Its own limit is only a backstop: evicted connections count until it has closed them. */
    http->daemon = MHD_start_daemon(MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET, 0, NULL, NULL, on_request, http,
                                    MHD_OPTION_NOTIFY_CONNECTION, on_connection, http,            //
                                    MHD_OPTION_CONNECTION_LIMIT, 2U * MAX_CLIENTS,                //
                                    MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_MEMORY,        //
                                    MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_END); //
    return http->daemon ? 0 : -ENOMEM;
}

int http_new(sd_event *event, http_handler *handle, void *data, struct http **ret)
{
    struct http *http = calloc(1, sizeof(*http));

    if (!http)
        return log_failure(-ENOMEM, "out of memory");
    *http = (struct http){.handle = handle, .handler_data = data, .timeout_at = NEVER};
    clients_init(&http->clients);

    int r = listeners_open(&http->listeners);
    if (r == 0 && ((r = start_library(http)) < 0 || (r = attach(http, event)) < 0))
        log_error("cannot start the HTTP server: %s", error_text(r));
    if (r < 0) {
        http_free(http);
        return r;
    }
    *ret = http;
    return 0;
}

void http_start(struct http *http)
{
    set_accepting(http, true);
}

void http_free(struct http *http)
{
    if (!http)
        return;
    FOREACH (source, http->accepting)
        sd_event_source_unref(*source);
    sd_event_source_unref(http->traffic);
    sd_event_source_unref(http->timeout);
    sd_event_source_unref(http->resume);
    if (http->daemon)
        MHD_stop_daemon(http->daemon);
    listeners_close(&http->listeners);
    free(http);
}
