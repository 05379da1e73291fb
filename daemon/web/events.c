#include "daemon/web/events.h"

#include <malloc.h>

#include "daemon/events/query.h"
#include "daemon/poll/timer.h"

#define MOST_WAITING 8
/* A disk that takes longer counts as stuck. */
#define PATIENCE (10 * SECOND)
#define STOP_TIMEOUT (500 * MILLISECOND)

struct request {
    struct MHD_Connection *connection;
    struct event_query query;
};

struct event_pages {
    struct http *http;
    const struct event_store *store;
    const char *directory;
    struct buffer waiting; /* the first is being answered */
    sd_event_source *timeout;
    bool is_stuck;

    /* All below is the worker's while that is under way. */
    struct background background;
    struct event_query query;
    struct buffer unsaved, body;
    int result;
};

#define WAITING(pages) BUFFER_ITEMS(&(pages)->waiting, struct request)
#define WAITING_COUNT(pages) BUFFER_COUNT(&(pages)->waiting, struct request)

static void run(void *data)
{
    struct event_pages *pages = data;
    CLEANUP(event_reader_done) struct event_reader reader = {0};

    pages->result = event_reader_open(&reader, pages->directory, &pages->unsaved);
    if (pages->result == 0)
        pages->result = event_query_answer(&pages->query, &reader, &pages->body);
}

static void start_next(struct event_pages *pages)
{
    if (pages->background.under_way || WAITING_COUNT(pages) == 0)
        return;
    pages->query = WAITING(pages)->query;
    (void)event_store_encode_unsaved(pages->store, &pages->unsaved);
    timer_arm(pages->timeout, monotonic_now() + PATIENCE);
    background_start(&pages->background);
}

static enum MHD_Result refuse(struct MHD_Connection *connection, const char *cause)
{
    CLEANUP(buffer_done) struct buffer text = {0};

    buffer_printf(&text, "The events cannot be read: %s.\n", cause);
    return http_reply_text(connection, MHD_HTTP_SERVICE_UNAVAILABLE, buffer_text(&text));
}

static void refuse_all(struct event_pages *pages, const char *cause)
{
    FOREACH_N (request, WAITING(pages), WAITING_COUNT(pages)) {
        refuse(request->connection, cause);
        http_resume(pages->http, request->connection);
    }
    buffer_done(&pages->waiting);
}

static void answer_first(struct event_pages *pages)
{
    struct MHD_Connection *connection = WAITING(pages)->connection;
    struct MHD_Response *response =
        pages->result < 0 ? NULL : http_response_new("application/json", pages->body.data, pages->body.size);

    if (response)
        http_reply(connection, MHD_HTTP_OK, response);
    else
        refuse(connection, event_error_text(pages->result < 0 ? pages->result : -ENOMEM));
    http_resume(pages->http, connection);
    pages->waiting.size -= sizeof(struct request);
    memmove(WAITING(pages), WAITING(pages) + 1, pages->waiting.size);
}

static void finish(void *data)
{
    struct event_pages *pages = data;

    if (WAITING_COUNT(pages) > 0)
        answer_first(pages);
    pages->is_stuck = false;
    buffer_done(&pages->unsaved);
    buffer_done(&pages->body);
    start_next(pages);
}

static int on_timeout(UNUSED sd_event_source *timer, UNUSED uint64_t due, void *data)
{
    struct event_pages *pages = data;

    /* malloc() would keep the megabytes of a long answer. */
    if (!pages->background.under_way)
        malloc_trim(0);
    pages->is_stuck = pages->background.under_way;
    refuse_all(pages, "The disk does not answer");
    return 0;
}

struct arguments {
    const char *since, *until, *device, *unknown;
};

/* A form sends its empty fields too. */
static enum MHD_Result take_argument(void *data, UNUSED enum MHD_ValueKind kind, const char *key, const char *value)
{
    struct arguments *arguments = data;
    const char *given = value ? if_known(value) : NULL;

    if (equal(key, "since"))
        arguments->since = given;
    else if (equal(key, "until"))
        arguments->until = given;
    else if (equal(key, "device"))
        arguments->device = given;
    else if (*key)
        arguments->unknown = key;
    return MHD_YES;
}

static int parse_request(struct request *request, struct buffer *complaint)
{
    struct arguments arguments = {0};

    MHD_get_connection_values(request->connection, MHD_GET_ARGUMENT_KIND, take_argument, &arguments);
    if (!arguments.unknown)
        return event_query_parse(&request->query, arguments.since, arguments.until, arguments.device,
                                 clock_read(CLOCK_REALTIME), complaint);
    buffer_add_text(complaint, "Expected since, until or device, not: ");
    text_add_clean(complaint, arguments.unknown);
    return -EINVAL;
}

enum MHD_Result event_pages_serve(struct event_pages *pages, struct MHD_Connection *connection)
{
    CLEANUP(buffer_done) struct buffer complaint = {0};
    struct request request = {connection, {.as_json = true}};

    if (parse_request(&request, &complaint) < 0) {
        buffer_add_text(&complaint, "\n");
        return http_reply_text(connection, MHD_HTTP_BAD_REQUEST, buffer_text(&complaint));
    }
    if (pages->is_stuck)
        return refuse(connection, "The disk does not answer");
    if (WAITING_COUNT(pages) == MOST_WAITING || !buffer_add(&pages->waiting, &request, sizeof(request)))
        return refuse(connection, "Too many are asking at once");
    MHD_suspend_connection(connection);
    start_next(pages);
    return MHD_YES;
}

struct event_pages *event_pages_new(sd_event *event, struct http *http, const struct event_store *store)
{
    struct event_pages *pages = calloc(1, sizeof(*pages));

    if (!pages)
        return NULL;
    pages->http = http;
    pages->store = store;
    pages->directory = store->state->directory;
    pages->background = (struct background){.run = run, .finish = finish, .data = pages};
    if (background_attach(&pages->background, event) >= 0 && timer_new(event, &pages->timeout, on_timeout, pages) >= 0)
        return pages;
    event_pages_free(pages);
    return NULL;
}

bool event_pages_free(struct event_pages *pages)
{
    if (!pages)
        return true;
    refuse_all(pages, "The daemon is stopping");
    (void)background_await(&pages->background, monotonic_now() + STOP_TIMEOUT);
    sd_event_source_unref(pages->timeout);
    if (!background_done(&pages->background))
        return false;
    buffer_done(&pages->unsaved);
    buffer_done(&pages->body);
    free(pages);
    return true;
}
