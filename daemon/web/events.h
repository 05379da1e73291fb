/* Answers /events. The file is read on a thread, one request at a time, while their connections are suspended. */
#pragma once

#include "daemon/events/store.h"
#include "daemon/web/http.h"

struct event_pages;

/* NULL without memory. */
struct event_pages *event_pages_new(sd_event *event, struct http *http, const struct event_store *store);

enum MHD_Result event_pages_serve(struct event_pages *pages, struct MHD_Connection *connection);

/* Call it before the server is freed. False if it is stuck on the disk. */
bool event_pages_free(struct event_pages *pages);
