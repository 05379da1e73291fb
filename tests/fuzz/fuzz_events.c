/* The file of events, the file of what was last seen, and typed times. */
#include "daemon/events/query.h"
#include "daemon/events/seen.h"
#include "tests/fuzz/fuzz.h"

#define NOW (1799049600 * SECOND)
#define TRIMMED 600

static bool open_text(struct event_reader *reader, const void *text, size_t size)
{
    return size > 0 && event_reader_take(reader, fmemopen((void *)(uintptr_t)text, size, "r")) == 0;
}

static void require_printable(const uint8_t *data, size_t size, bool as_json)
{
    CLEANUP(event_reader_done) struct event_reader reader = {0};
    CLEANUP(buffer_done) struct buffer out = {0};
    struct event_query query = {{0, NEVER}, "mlx5_*", 1, as_json};

    if (!open_text(&reader, data, size))
        return;

    int count = event_query_answer(&query, &reader, &out);
    REQUIRE(count >= 0);
    FOREACH_N (byte, out.data, out.size)
        REQUIRE(*byte == '\n' || (unsigned char)*byte >= ' ');

    CLEANUP(json_release) json_object *answer = as_json ? json_parse(out.data, out.size) : NULL;
    REQUIRE(!as_json || json_count(answer, "events") == (size_t)count);
}

static void require_trimmed(const uint8_t *data, size_t size)
{
    CLEANUP(event_reader_done) struct event_reader reader = {0};
    CLEANUP(event_reader_done) struct event_reader again = {0};
    CLEANUP(buffer_done) struct buffer out = {0};

    if (!open_text(&reader, data, size))
        return;
    REQUIRE(event_reader_trim(&reader, TRIMMED, &out) == 0 && out.size <= TRIMMED);
    REQUIRE(open_text(&again, out.data, out.size) && event_reader_scan(&again, NULL, NULL) == 0);
    REQUIRE(EVENT_LINE_COUNT(&again) == EVENT_LINE_COUNT(&reader));
}

static void require_seen_again(const uint8_t *data, size_t size)
{
    const struct moment moment = {HOUR, NOW, "1"};
    CLEANUP(seen_done) struct seen seen = {0};
    CLEANUP(seen_done) struct seen again = {0};
    CLEANUP(buffer_done) struct buffer out = {0};

    if (seen_decode(&seen, &moment, (const char *)data, size) == 0)
        REQUIRE(seen_encode(&seen, &moment, &out) == 0 && seen_decode(&again, &moment, out.data, out.size) == 0);
}

static void require_ordered_span(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = as_text(data, size);
    CLEANUP(buffer_done) struct buffer complaint = {0};
    char *until = text, *since = strsep(&until, "|");
    struct time_span span;

    REQUIRE(parse_time_span(since, until, NOW, &span, &complaint) < 0 ? complaint.size > 0 : span.since <= span.until);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    require_printable(data, size, false);
    require_printable(data, size, true);
    require_trimmed(data, size);
    require_seen_again(data, size);
    require_ordered_span(data, size);
    return 0;
}
