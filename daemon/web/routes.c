#include "daemon/web/routes.h"

#include "daemon/health/report/json.h"
#include "daemon/web/headers.h"

/* The collect[] and exclude[] arguments of a scrape. */
struct filter {
    collector_set enabled, collected, excluded;
    const char *unknown;
};

static enum MHD_Result add_to_filter(void *data, UNUSED enum MHD_ValueKind kind, const char *key, const char *value)
{
    struct filter *filter = data;
    bool collects = equal(key, "collect[]");

    if (!collects && !equal(key, "exclude[]"))
        return MHD_YES;

    int index = collector_index(value ? value : "");
    if (index < 0 || (collects && !(filter->enabled & COLLECTOR_BIT(index))))
        filter->unknown = value ? value : "";
    else
        *(collects ? &filter->collected : &filter->excluded) |= COLLECTOR_BIT(index);
    return MHD_YES;
}

static enum MHD_Result refuse_collector(struct MHD_Connection *connection, const char *name)
{
    CLEANUP(buffer_done) struct buffer message = {0};

    buffer_add_text(&message, "Unknown or disabled collector: ");
    text_add_clean(&message, name);
    buffer_add_text(&message, "\n");
    return http_reply_text(connection, MHD_HTTP_BAD_REQUEST, buffer_text(&message));
}

static enum MHD_Result refuse_for_memory(struct MHD_Connection *connection)
{
    return http_reply_text(connection, MHD_HTTP_SERVICE_UNAVAILABLE, "No memory for this response now.\n");
}

/* The response stays its owner's. */
static enum MHD_Result reply_shared(struct MHD_Connection *connection, struct MHD_Response *response)
{
    return response ? MHD_queue_response(connection, MHD_HTTP_OK, response) : refuse_for_memory(connection);
}

static enum MHD_Result serve_metrics(struct MHD_Connection *connection, struct site *site)
{
    struct filter filter = {.enabled = site->view->enabled};
    usec_t now = monotonic_now();

    MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add_to_filter, &filter);
    if (filter.unknown)
        return refuse_collector(connection, filter.unknown);
    if (filter.collected && filter.excluded)
        return http_reply_text(connection, MHD_HTTP_BAD_REQUEST, "Use collect[] or exclude[], not both.\n");

    collector_set selection = filter.collected ? filter.collected : filter.enabled & ~filter.excluded;
    bool gzip = accepts_gzip(MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_ACCEPT_ENCODING));
    struct MHD_Response *response = pages_get(&site->pages, selection, gzip, now);

    scheduler_note_scrape(site->scheduler, now);
    return reply_shared(connection, response);
}

/* 200 whatever the verdict: it is in the body, and a failed request must mean that there is none. */
static enum MHD_Result serve_health(struct MHD_Connection *connection, struct site *site)
{
    CLEANUP(buffer_done) struct buffer text = {0};
    struct MHD_Response *response = health_render_json(site->health, NULL, &text) < 0
                                        ? NULL
                                        : http_response_new("application/json", text.data, text.size);

    return response ? http_reply(connection, MHD_HTTP_OK, response) : refuse_for_memory(connection);
}

static enum MHD_Result serve_events(struct MHD_Connection *connection, struct site *site)
{
    return event_pages_serve(site->event_pages, connection);
}

/* About the exporter and never the adapters: a supervisor must not restart it for a bad cable. */
static enum MHD_Result serve_healthy(struct MHD_Connection *connection, UNUSED struct site *site)
{
    return http_reply_text(connection, MHD_HTTP_OK, "Healthy.\n");
}

static enum MHD_Result serve_ready(struct MHD_Connection *connection, struct site *site)
{
    return site->view->ready
               ? http_reply_text(connection, MHD_HTTP_OK, "Ready.\n")
               : http_reply_text(connection, MHD_HTTP_SERVICE_UNAVAILABLE, "The first poll is running.\n");
}

static enum MHD_Result serve_status(struct MHD_Connection *connection, struct site *site)
{
    bool follow = MHD_lookup_connection_value_n(connection, MHD_GET_ARGUMENT_KIND, "follow", strlen("follow"), NULL,
                                                NULL) == MHD_YES;

    return reply_shared(connection, status_page_get(&site->status, follow));
}

enum MHD_Result route_request(struct MHD_Connection *connection, const char *path, void *site)
{
    static const struct {
        const char *path;
        enum MHD_Result (*serve)(struct MHD_Connection *connection, struct site *site);
    } routes[] = {
        {"/metrics", serve_metrics},   {"/health", serve_health}, {"/events", serve_events},
        {"/-/healthy", serve_healthy}, {"/-/ready", serve_ready}, {"/", serve_status},
    };

    FOREACH (route, routes)
        if (equal(path, route->path))
            return route->serve(connection, site);
    return http_reply_text(connection, MHD_HTTP_NOT_FOUND, "Not found. Try /metrics.\n");
}
