/* Applies the web configuration to connections and requests. Without --web.config.file there is no guard. */
#pragma once

#include <microhttpd.h>

#include "daemon/web/clients.h"
#include "daemon/web/web_config.h"

struct guard;

/* `wake` is to make the HTTP library run soon, since a connection was resumed. Logs its own errors. */
int guard_new(sd_event *event, const char *path, void (*wake)(void *data), void *data, struct guard **ret);
/* Before the library stops, which it refuses to do while a connection is suspended. */
void guard_resume_all(struct guard *guard);
void guard_free(struct guard *guard);

/* The one in force. Whether it has TLS never changes. */
const struct web_config *guard_config(const struct guard *guard);

/* Sets client->visit, unless memory runs out. */
void guard_open(struct guard *guard, struct client *client, struct MHD_Connection *connection);
void guard_close(struct client *client);

/* After each run of the library. */
void guard_suspend_handshakes(struct guard *guard);

enum admission {
    ADMITTED,
    DEFERRED, /* the connection is suspended, and the library will present the request again */
    NEEDS_PASSWORD,
    TOO_MANY_PASSWORDS,
    DISMISSED, /* close the connection */
};

enum admission guard_admit(struct client *client);
