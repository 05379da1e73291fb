/* libmicrohttpd on the event loop: connections, limits and methods. What to answer is the handler's business. */
#pragma once

#include <microhttpd.h>
#include <systemd/sd-event.h>

#include "lib/util/base.h"

/* Queues a response to a GET or HEAD. It must not block. */
typedef enum MHD_Result http_handler(struct MHD_Connection *connection, const char *path, void *data);

struct http;

/* Binds the sockets, and logs its own errors. Clients wait in the backlog until http_start(). */
int http_new(sd_event *event, http_handler *handle, void *data, struct http **ret);
void http_start(struct http *http);
void http_free(struct http *http);

/* For a connection that the handler suspended, once its response is queued. */
void http_resume(struct http *http, struct MHD_Connection *connection);

/*
 * A response with a copy of `body`, for the caller to destroy; NULL without memory. Make every response with this,
 * since it adds the web configuration's headers.
 */
struct MHD_Response *http_response_new(const char *content_type, const void *body, size_t size);

/* Queues a response and gives it up. */
enum MHD_Result http_reply(struct MHD_Connection *connection, unsigned status, struct MHD_Response *response);
enum MHD_Result http_reply_text(struct MHD_Connection *connection, unsigned status, const char *text);
