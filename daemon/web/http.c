#include "daemon/web/http.h"

#include <errno.h>
#include <gnutls/abstract.h>
#include <sys/socket.h>

#include "daemon/poll/timer.h"
#include "daemon/web/bodies.h"
#include "daemon/web/guard.h"
#include "daemon/web/listen.h"
#include "daemon/web/request_size.h"
#include "lib/util/log.h"
#include "lib/util/text.h"

/* Longer than Prometheus keeps an idle connection, so that it is never we who close one under it. */
#define IDLE_SECONDS 330U
/* Requests in quick succession do not each pay a system call to put the timer off. */
#define TIMEOUT_SLACK SECOND
#define ACCEPT_PAUSE (50 * MILLISECOND)
/* So few are not why descriptors ran out, and are probably the scrapers. */
#define FEW_CLIENTS 8
/* The library has renamed its constant between the versions that we support. */
#define CONTENT_TOO_LARGE 413

struct http {
    http_handler *handle;
    void *handler_data;
    struct MHD_Daemon *daemon;
    struct listeners listeners;
    struct clients clients;
    struct guard *guard; /* NULL without a web configuration */
    sd_event_source *accepting[MAX_LISTENERS], *traffic, *timeout, *resume;
    usec_t timeout_at;
    bool accept_failed; /* and the log says so */
    usec_t quiet_until;
};

/* Not in struct http, since responses are made ahead of any request and shared between them. */
static const struct guard *header_source;
/* Its address marks a request that has had its answer. */
static char refused;

static bool add_configured_headers(struct MHD_Response *response)
{
    const struct item *headers = header_source ? guard_config(header_source)->headers : NULL;

    if (headers)
        FOREACH_N (header, headers->items, headers->count)
            if (*header->text && MHD_add_response_header(response, header->key, header->text) == MHD_NO)
                return false;
    return true;
}

static size_t configured_headers_size(void)
{
    const struct item *headers = header_source ? guard_config(header_source)->headers : NULL;
    size_t size = 0;

    if (headers)
        FOREACH_N (header, headers->items, headers->count)
            size += strlen(header->key) + strlen(header->text) + strlen(": \r\n");
    return size;
}

static struct MHD_Response *make_response(const char *content_type, const void *body, size_t size)
{
    struct MHD_Response *response = body_response_new(body, size);

    if (response && (MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, content_type) == MHD_NO ||
                     !add_configured_headers(response)))
        MHD_destroy_response(TAKE(response));
    return response;
}

struct MHD_Response *http_response_new(const char *content_type, const void *body, size_t size)
{
    /* Room is made only between the library's runs, and one run can answer every client. */
    return bodies_are_crowded() ? NULL : make_response(content_type, body, size);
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
    static const struct {
        unsigned status;
        const char *name, *value;
    } headers[] = {
        {MHD_HTTP_UNAUTHORIZED, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Basic realm=\"hca_exporter\""},
        {MHD_HTTP_METHOD_NOT_ALLOWED, MHD_HTTP_HEADER_ALLOW, "GET, HEAD"},
        {MHD_HTTP_TOO_MANY_REQUESTS, MHD_HTTP_HEADER_RETRY_AFTER, "5"},
    };
    struct MHD_Response *response = make_response("text/plain; charset=utf-8", text, strlen(text));

    FOREACH (header, headers)
        if (response && status == header->status)
            MHD_add_response_header(response, header->name, header->value);
    return http_reply(connection, status, response);
}

static bool announces_body(struct MHD_Connection *connection)
{
    const char *length = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_CONTENT_LENGTH);

    return (length && !equal(length, "0")) ||
           MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_TRANSFER_ENCODING);
}

static enum MHD_Result hold_back(struct MHD_Connection *connection, enum admission admission)
{
    if (admission == NEEDS_PASSWORD)
        return http_reply_text(connection, MHD_HTTP_UNAUTHORIZED, "A valid user and password are needed.\n");
    if (admission == TOO_MANY_PASSWORDS)
        return http_reply_text(connection, MHD_HTTP_TOO_MANY_REQUESTS,
                               "Too many passwords are waiting to be checked.\n");
    return admission == DEFERRED ? MHD_YES : MHD_NO;
}

/* Before the library splits the query. What it returns is the request's first context. */
static void *on_request_line(UNUSED void *data, const char *target, struct MHD_Connection *connection)
{
    return refuse_long_target(connection, target) ? &refused : NULL;
}

static enum MHD_Result on_request(void *data, struct MHD_Connection *connection, const char *path, const char *method,
                                  UNUSED const char *version, UNUSED const char *upload, UNUSED size_t *upload_size,
                                  void **request)
{
    struct http *http = data;

    if (*request == &refused || (!*request && refuse_large_headers(connection, configured_headers_size())))
        return MHD_NO;
    /* The first call comes with the headers. A reply then closes the connection, which suits only refusals. */
    if (!*request) {
        *request = http;
        if (!equal(method, MHD_HTTP_METHOD_GET) && !equal(method, MHD_HTTP_METHOD_HEAD))
            return http_reply_text(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "Only GET and HEAD are supported.\n");
        if (announces_body(connection))
            return http_reply_text(connection, CONTENT_TOO_LARGE, "A request may not have a body.\n");
        return MHD_YES;
    }

    struct client *client = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    if (!client)
        return MHD_NO;

    enum admission admission = http->guard ? guard_admit(client) : ADMITTED;
    if (admission != ADMITTED) {
        clients_note_unserved(&http->clients, client);
        return hold_back(connection, admission);
    }
    clients_note_served(&http->clients, client);
    client->is_reading = true;
    return http->handle(connection, path, http->handler_data);
}

static void on_completed(UNUSED void *data, struct MHD_Connection *connection, UNUSED void **request,
                         UNUSED enum MHD_RequestTerminationCode how)
{
    struct client *client = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;

    if (client)
        client->is_reading = false;
}

static void on_connection(void *data, struct MHD_Connection *connection, void **context,
                          enum MHD_ConnectionNotificationCode event)
{
    struct http *http = data;

    if (event == MHD_CONNECTION_NOTIFY_CLOSED) {
        if (*context)
            guard_close(*context);
        clients_remove(&http->clients, TAKE(*context));
        return;
    }

    int fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    struct client *client = clients_add(
        &http->clients, fd, MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr);

    *context = client;
    if (client && http->guard)
        guard_open(http->guard, client, connection);
    if (!client || (http->guard && !client->visit))
        shutdown(fd, SHUT_RDWR);
}

static void set_timeout(struct http *http, usec_t at)
{
    http->timeout_at = at;
    timer_arm(http->timeout, at);
}

static void run_soon(void *data)
{
    struct http *http = data;
    usec_t now = monotonic_now();

    if (now < http->timeout_at)
        set_timeout(http, now);
}

void http_resume(struct http *http, struct MHD_Connection *connection)
{
    MHD_resume_connection(connection);
    run_soon(http);
}

static void run(struct http *http)
{
    MHD_UNSIGNED_LONG_LONG milliseconds;

    do
        MHD_run(http->daemon);
    while (bodies_are_crowded() && clients_evict_reader(&http->clients));
    if (http->guard)
        guard_suspend_handshakes(http->guard);

    usec_t now = monotonic_now(), at = clients_next_deadline(&http->clients);
    if (MHD_get_timeout(http->daemon, &milliseconds) == MHD_YES) {
        usec_t wanted_at = now + MIN(milliseconds * MILLISECOND, HOUR);

        at = MIN(at, wanted_at);
    }
    /* A timer that is too early would wake us between polls. One that is due must stay: run_soon() may have set it. */
    if (at < http->timeout_at || (http->timeout_at > now && at - http->timeout_at > TIMEOUT_SLACK))
        set_timeout(http, at);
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
    clients_expire(&http->clients, monotonic_now());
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

/* We accept, and not the library, which at its limit would stop and leave a scraper waiting behind idle clients. */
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
        if (clients_count(&http->clients) >= http->clients.capacity)
            clients_evict(&http->clients);
        MHD_add_connection(http->daemon, fd, (struct sockaddr *)&peer, size);
    } else if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) {
        /* At the limit, failure and success alternate with every client. */
        if (!http->accept_failed && monotonic_now() >= http->quiet_until) {
            log_warning("cannot accept a connection: %s", error_text(-errno));
            http->accept_failed = true;
            http->quiet_until = monotonic_now() + MINUTE;
        }
        if (clients_count(&http->clients) > FEW_CLIENTS)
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

/* The library insists on a source of certificates, but the guard gives each session its own. */
static int no_certificate(UNUSED gnutls_session_t session, UNUSED const gnutls_datum_t *authorities,
                          UNUSED int authority_count, UNUSED const gnutls_pk_algorithm_t *algorithms,
                          UNUSED int algorithm_count, UNUSED gnutls_pcert_st **chain, UNUSED unsigned *length,
                          UNUSED gnutls_privkey_t *key)
{
    return -1;
}

static int start_library(struct http *http)
{
    bool tls = http->guard && guard_config(http->guard)->tls.settings.enabled;
    unsigned flags = MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME | (tls ? MHD_USE_TLS : 0);
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)on_connection, http},
        {MHD_OPTION_URI_LOG_CALLBACK, (intptr_t)on_request_line},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)on_completed},
        /* Only a backstop: evicted connections count until the library has closed them. */
        {MHD_OPTION_CONNECTION_LIMIT, 2 * MAX_CLIENTS},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_MEMORY},
        {MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS},
        {tls ? MHD_OPTION_HTTPS_CERT_CALLBACK : MHD_OPTION_END, 0, (void *)no_certificate},
        {MHD_OPTION_END},
    };

    if (tls && MHD_is_feature_supported(MHD_FEATURE_TLS) != MHD_YES)
        return log_failure(-ENOTSUP, "this libmicrohttpd was built without TLS");
    http->daemon = MHD_start_daemon(flags, 0, NULL, NULL, on_request, http, MHD_OPTION_ARRAY, options, MHD_OPTION_END);
    return http->daemon ? 0 : -ENOMEM;
}

int http_new(sd_event *event, http_handler *handle, void *data, struct http **ret)
{
    struct http *http = calloc(1, sizeof(*http));

    if (!http)
        return log_failure(-ENOMEM, "out of memory");
    *http = (struct http){.handle = handle, .handler_data = data, .timeout_at = NEVER};
    clients_init(&http->clients);

    int r = web_config_path ? guard_new(event, web_config_path, run_soon, http, &http->guard) : 0;
    header_source = http->guard;
    if (r == 0)
        r = listeners_open(&http->listeners);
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
    if (http->guard)
        guard_resume_all(http->guard);
    FOREACH (source, http->accepting)
        sd_event_source_unref(*source);
    sd_event_source_unref(http->traffic);
    sd_event_source_unref(http->timeout);
    sd_event_source_unref(http->resume);
    if (http->daemon)
        MHD_stop_daemon(http->daemon);
    listeners_close(&http->listeners);
    header_source = NULL;
    guard_free(http->guard);
    free(http);
}
