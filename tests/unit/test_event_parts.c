/* Spans of time as people type them, and the lists that hold events. */
#include <stdio.h>

#include "daemon/events/counters.h"
#include "daemon/events/recent.h"
#include "lib/util/times.h"
#include "tests/unit/suite.h"

/* Monday, 2027-01-04 09:00:00 CET. */
#define NOW (1799049600 * SECOND)

static const char *span_of(const char *since, const char *until, usec_t now)
{
    static struct buffer text;
    struct time_span span;

    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    text.size = 0;
    if (parse_time_span(since, until, now, &span, &text) == 0)
        buffer_printf(&text, "%s%s%s", since ? DATE_TEXT(span.since) : "", since && until ? " to " : "",
                      until ? DATE_TEXT(span.until) : "");
    return buffer_text(&text);
}

START_TEST(times_are_read_as_people_type_them)
{
    static const char *const three_today[] = {"03:00",
                                              "3:00",
                                              "3am",
                                              " 3 AM ",
                                              "3:00 am",
                                              "today at 03:00",
                                              "3am today",
                                              "6h",
                                              "-6h",
                                              "360m",
                                              "6 hours ago",
                                              "now-6hours",
                                              "5h 60min",
                                              "1799028000",
                                              "@1799028000",
                                              "1799028000.25",
                                              "2027-01-04 03:00",
                                              "2027/01/04 3am",
                                              "2027-01-04T03:00:00",
                                              "[2027-01-04T03:00:00.123]",
                                              "2027-01-04T02:00:00Z",
                                              "2027-01-03T21:00:00-05:00",
                                              "02:00 UTC",
                                              "2027-01-04 03:00:00 CET",
                                              "Mon 2027-01-04 03:00:00 CET",
                                              "Jan 04 03:00:00",
                                              "4 January 03:00",
                                              "Monday 3am",
                                              "Mon Jan  4 03:00:00 CET 2027"};

    FOREACH (text, three_today)
        ck_assert_msg(equal(span_of(*text, NULL, NOW), "2027-01-04 03:00:00 CET"), "%s: %s", *text,
                      span_of(*text, NULL, NOW));
}

START_TEST(the_day_that_is_meant_is_found)
{
    static const char *const rows[][3] = {
        {"22:15", NULL, "2027-01-03 22:15:00 CET"},
        {"yesterday 22:15", NULL, "2027-01-03 22:15:00 CET"},
        {"12am", "12pm", "2027-01-04 00:00:00 CET to 2027-01-04 12:00:59 CET"},
        {"midnight", "noon", "2027-01-04 00:00:00 CET to 2027-01-04 12:00:59 CET"},
        {"23:50", "00:10", "2027-01-03 23:50:00 CET to 2027-01-04 00:10:59 CET"},
        {"08:30", "09:30", "2027-01-04 08:30:00 CET to 2027-01-04 09:30:59 CET"},
        {"03:12", "03:12", "2027-01-04 03:12:00 CET to 2027-01-04 03:12:59 CET"},
        {"2026-07-01 23:00", "1am", "2026-07-01 23:00:00 CEST to 2026-07-02 01:00:59 CEST"},
        {"3d", "03:30", "2027-01-01 09:00:00 CET to 2027-01-04 03:30:59 CET"},
        {"yesterday", "yesterday", "2027-01-03 00:00:00 CET to 2027-01-03 23:59:59 CET"},
        {"friday", "now", "2027-01-01 00:00:00 CET to 2027-01-04 09:00:00 CET"},
        {"Dec 30", NULL, "2026-12-30 00:00:00 CET"},
        {NULL, "10:00", "2027-01-03 10:00:59 CET"},
        {"2026-10-25 02:30", "02:30", "2026-10-25 02:30:00 CEST to 2026-10-25 02:30:59 CET"},
        {"2026-10-25 02:30 CET", NULL, "2026-10-25 02:30:00 CET"},
    };

    FOREACH (row, rows)
        ck_assert_str_eq(span_of((*row)[0], (*row)[1], NOW), (*row)[2]);
}

START_TEST(what_is_unclear_is_refused_with_its_cause)
{
    static const char *const rows[][2] = {
        {"3", "ambiguous"},
        {"0300", "ambiguous"},
        {"20270104", "ambiguous"},
        {"01/02/2027", "ambiguous"},
        {"01/02/03", "ambiguous"},
        {"3.30", "ambiguous"},
        {"1799028000000", "milliseconds"},
        {"2027-02-30", "not in the calendar"},
        {"25:00", "not a time"},
        {"13pm", "not a time"},
        {"", "not a time"},
        {"03:00 EST", "not a time"},
        {"03:00 04:00", "not a time"},
        {"\033[2J", "'\\x1b[2J' is not"},
    };

    FOREACH (row, rows)
        ck_assert_msg(strstr(span_of((*row)[0], NULL, NOW), (*row)[1]), "%s", span_of((*row)[0], NULL, NOW));
    ck_assert_ptr_nonnull(strstr(span_of("1h", "2h", NOW), "is later than until"));
}

START_TEST(a_time_that_we_print_is_read_back)
{
    span_of(NULL, NULL, NOW);
    for (int i = 0; i < 2000; i++) {
        usec_t now = NOW + random_below(365 * 24 * HOUR), then = now - random_below(22 * HOUR);
        const struct phrase printed = date_phrase(then);

        ck_assert_str_eq(span_of(printed.text, NULL, now), printed.text);
        ck_assert_str_eq(span_of(printed.text + strlen("2027-01-04 "), NULL, now), printed.text);
    }
}

START_TEST(a_noisy_port_takes_at_most_half_of_a_full_list)
{
    CLEANUP(recent_done) struct recent_events recent = {8};

    for (uint64_t id = 1; id < 100; id++)
        recent_put(&recent, &(struct event){.id = id, .time = id, .device = id < 5 ? "quiet" : "noisy", .message = ""});
    ck_assert_uint_eq(recent_count(&recent), 8);
    for (size_t i = 0; i < 8; i++)
        ck_assert_uint_eq(recent_event(&recent, i)->id, i < 4 ? 99 - i : 8 - i);
}

/* They are found by name, so a family that is renamed would silently leave the record. */
START_TEST(each_error_counter_names_a_family)
{
    FOREACH_N (counter, error_counters, error_counter_count) {
        bool is_found = !counter->family;
        char name[128];

        snprintf(name, sizeof(name), "hca_port_%s_total", is_found ? "" : counter->family);
        FOREACH_N (collector, collectors, collector_count)
            FOREACH_N (family, (*collector)->families, (*collector)->family_count)
                is_found |= same_text(family->name, name);
        ck_assert_msg(is_found, "%s", name);
    }
}

SUITE("event_parts", times_are_read_as_people_type_them, the_day_that_is_meant_is_found,
      what_is_unclear_is_refused_with_its_cause, a_time_that_we_print_is_read_back,
      a_noisy_port_takes_at_most_half_of_a_full_list, each_error_counter_names_a_family)
