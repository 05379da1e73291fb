#include "daemon/health/report/text.h"

#include <math.h>
#include <stdio.h>

#include "daemon/health/status.h"
#include "lib/util/columns.h"
#include "lib/util/times.h"
#include "lib/util/units.h"

/* In Unix seconds; what lies beyond is no date. */
#define LATEST_DATE 1e11
#define MOST_PORTS_NAMED 16

enum column { PORT, STATUS, STATE, LINK, RATE, BEST, FIRMWARE, PEER, COLUMNS };

/* Nagios's words. */
static const char *const words[] = {"OK", "WARNING", "CRITICAL", "UNKNOWN"};

static enum status status_of(json_object *object, const char *key)
{
    return status_from_name(json_text(object, key));
}

static int colour_of(enum status status, bool colour)
{
    static const int colours[] = {32, 33, 31, 35};

    return colour ? colours[status] : 0;
}

static void add_word(struct buffer *out, const char *word, enum status status, bool colour)
{
    text_add_coloured(out, word, colour_of(status, colour));
}

/* Nagios takes what follows a bar for performance data. */
static void add_safely(struct buffer *out, const char *text)
{
    size_t start = out->size;

    text_add_clean(out, text ? text : "");
    for (size_t i = start; i < out->size; i++)
        if (out->data[i] == '|')
            out->data[i] = '/';
}

/* Joins two parts, either of which may be NULL. */
static void set_cell(struct columns *table, enum column column, const char *first, const char *joint,
                     const char *second)
{
    CLEANUP(buffer_done) struct buffer text = {0};

    add_safely(&text, first);
    buffer_add_text(&text, first && second ? joint : "");
    add_safely(&text, second);
    columns_add(table, column, "", buffer_text(&text));
}

static const char *number_text(char text[static 32], double number, const char *suffix)
{
    snprintf(text, 32, "%.0f%s", number, suffix);
    return isfinite(number) ? text : NULL;
}

static void set_rate(struct columns *table, enum column column, double rate)
{
    if (isfinite(rate))
        set_cell(table, column, BIT_RATE_TEXT(rate), NULL, NULL);
}

/* `port` is NULL for a device that shows none. */
static void add_row(struct columns *table, json_object *device, json_object *port, enum status status, bool colour)
{
    const char *peer = json_text(port, "peer_description"), *speed = json_text(port, "speed");
    const char *state = json_text(port, "state");
    char number[32];

    columns_add_row(table);
    /* A port that is down may have no finding, but nobody would call it OK. */
    if (status != STATUS_HEALTHY || !state || equal(state, "Active")) {
        columns_add(table, STATUS, "", words[status]);
        columns_colour(table, STATUS, colour_of(status, colour));
    }
    if (!peer)
        peer = json_text(port, "peer_guid");
    set_cell(table, PORT, json_text(device, "device"), ":", number_text(number, json_number(port, "port"), ""));
    set_cell(table, STATE, state, NULL, NULL);
    set_cell(table, LINK, speed ? number_text(number, json_number(port, "lanes"), "X") : NULL, " ",
             speed ? speed : json_text(port, "link_layer"));
    set_rate(table, RATE, json_number(port, "rate_bytes_per_second"));
    set_rate(table, BEST, json_number(port, "best_rate_bytes_per_second"));
    set_cell(table, FIRMWARE, json_text(device, "firmware"), NULL, NULL);
    if (!peer && json_text(port, "netdev"))
        set_cell(table, PEER, "via", " ", json_text(port, "netdev"));
    else
        set_cell(table, PEER, peer, " port ", json_text(port, "peer_port"));
}

static void add_rows(struct columns *table, json_object *device, bool colour)
{
    size_t count = json_count(device, "ports");
    enum status own = status_of(device, "status");

    if (count == 0)
        add_row(table, device, NULL, own, colour);
    for (size_t i = 0; i < count; i++) {
        json_object *port = json_item(device, "ports", i);

        add_row(table, device, port, worse_status(status_of(port, "status"), own), colour);
    }
}

static void add_table(struct buffer *out, json_object *verdict, bool colour)
{
    static const char *const headings[COLUMNS] = {"PORT", "STATUS", "STATE",    "LINK",
                                                  "RATE", "BEST",   "FIRMWARE", "PEER"};
    CLEANUP(columns_done) struct columns table = {headings, COLUMNS};

    for (size_t i = 0; i < json_count(verdict, "devices"); i++)
        add_rows(&table, json_item(verdict, "devices", i), colour);
    buffer_add_text(out, "\n");
    columns_render(&table, out);
}

static void add_date(struct buffer *out, const char *prefix, double seconds)
{
    if (seconds > 0 && seconds < LATEST_DATE)
        buffer_printf(out, "%s%s.", prefix, DATE_TEXT((usec_t)seconds * SECOND));
}

static void add_silences(struct buffer *out, json_object *verdict)
{
    for (size_t i = 0; i < json_count(verdict, "silences"); i++) {
        json_object *silence = json_item(verdict, "silences", i);
        const char *check = json_text(silence, "check"), *device = json_text(silence, "device");

        buffer_add_text(out, "Silence: ");
        add_safely(out, check ? check : "every check");
        buffer_add_text(out, " on ");
        add_safely(out, device ? device : "the node");
        if (json_number(silence, "port") > 0)
            buffer_printf(out, ":%.0f", json_number(silence, "port"));
        add_date(out, " until ", json_number(silence, "until"));
        buffer_add_text(out, json_text(silence, "reason") ? " Reason: " : "");
        add_safely(out, json_text(silence, "reason"));
        buffer_add_text(out, "\n");
    }
}

/* `word` is NULL for the finding's own severity. */
static void add_findings(struct buffer *out, json_object *verdict, const char *key, const char *word, bool colour)
{
    bool is_one_poll = json_text(verdict, "source") && equal(json_text(verdict, "source"), "poll");

    for (size_t i = 0; i < json_count(verdict, key); i++) {
        json_object *finding = json_item(verdict, key, i);
        enum status severity = status_of(finding, "severity");

        add_word(out, word ? word : words[severity], severity, colour && !word);
        buffer_add_text(out, " ");
        add_safely(out, json_text(finding, "check"));
        buffer_add_text(out, ": ");
        add_safely(out, json_text(finding, "message"));
        /* A single poll has only just looked. */
        if (!is_one_poll)
            add_date(out, " Since ", json_number(finding, "since"));
        if (json_text(finding, "reason")) {
            buffer_add_text(out, " Reason: ");
            add_safely(out, json_text(finding, "reason"));
        }
        buffer_add_text(out, "\n");
    }
}

static bool is_same_obstacle(json_object *a, json_object *b)
{
    return json_object_equal(json_member(a, "reason", json_type_string), json_member(b, "reason", json_type_string)) &&
           json_object_equal(json_member(a, "ports", json_type_array), json_member(b, "ports", json_type_array));
}

static void add_obstacle_ending(struct buffer *out, json_object *obstacle)
{
    size_t count = json_count(obstacle, "ports");

    for (size_t i = 0; i < MIN(count, MOST_PORTS_NAMED); i++) {
        buffer_add_text(out, i == 0 ? " on " : ", ");
        add_safely(out, json_object_get_string(json_item(obstacle, "ports", i)));
    }
    if (count > MOST_PORTS_NAMED)
        buffer_printf(out, " and %zu more", count - MOST_PORTS_NAMED);
    buffer_add_text(out, " (");
    add_safely(out, json_text(obstacle, "reason"));
    buffer_add_text(out, ").\n");
}

/* One line for the checks that share a reason and its ports. */
static void add_obstacles(struct buffer *out, json_object *verdict)
{
    bool listed[256] = {0};
    size_t count = MIN(json_count(verdict, "not_made"), LENGTH(listed));

    for (size_t first = 0; first < count; first++) {
        json_object *obstacle = json_item(verdict, "not_made", first);

        if (listed[first])
            continue;
        for (size_t i = first; i < count; i++)
            if (is_same_obstacle(json_item(verdict, "not_made", i), obstacle)) {
                buffer_add_text(out, i == first ? "Not checked: " : ", ");
                add_safely(out, json_text(json_item(verdict, "not_made", i), "check"));
                listed[i] = true;
            }
        add_obstacle_ending(out, obstacle);
    }
}

static void add_line(struct buffer *out, const char *prefix, const char *text)
{
    if (!text)
        return;
    buffer_add_text(out, prefix);
    add_safely(out, text);
    buffer_add_text(out, "\n");
}

void verdict_render_text(json_object *verdict, bool colour, struct buffer *out)
{
    CLEANUP(buffer_done) struct buffer details = {0};
    enum status status = status_of(verdict, "status");

    add_word(out, words[status], status, colour);
    add_line(out, ": ", json_text(verdict, "summary"));
    if (json_count(verdict, "devices") > 0)
        add_table(out, verdict, colour);

    add_findings(&details, verdict, "findings", NULL, colour);
    add_findings(&details, verdict, "pending", "Pending", colour);
    add_findings(&details, verdict, "silenced", "Silenced", colour);
    if (status != STATUS_UNKNOWN)
        add_line(&details, "In doubt: ", json_text(verdict, "doubt"));
    add_silences(&details, verdict);
    add_obstacles(&details, verdict);
    for (size_t i = 0; i < json_count(verdict, "notes"); i++)
        add_line(&details, "Note: ", json_object_get_string(json_item(verdict, "notes", i)));
    if (json_flag(verdict, "recording"))
        add_line(&details, "Note: ", "This is a recording or a sample, not this machine's adapters.");
    if (details.size > 0)
        buffer_printf(out, "\n%s", buffer_text(&details));
}
