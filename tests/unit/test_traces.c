#include "daemon/events/counters.h"
#include "daemon/web/status/traces.h"
#include "tests/unit/suite.h"

#define INTERVAL (5 * SECOND)
#define DEVICES 8

static struct traces traces;
static struct port_facts ports[DEVICES];
static struct device_facts devices[DEVICES];
static struct facts facts;
static usec_t now;

USES_FAMILIES(hca_port_symbol_errors_total, hca_port_receive_errors_total);

enum { SYMBOL, RECEIVE, COUNTERS };
static struct sample samples[DEVICES][COUNTERS];
static struct span spans[DEVICES];

/* The port shows the counters up to that one. */
static void set_errors(size_t id, int counter, double total)
{
    static const struct report report;

    samples[id][counter] =
        (struct sample){counter == SYMBOL ? hca_port_symbol_errors_total : hca_port_receive_errors_total, REAL(total)};
    spans[id] = (struct span){&report, samples[id], MAX(spans[id].end, &samples[id][counter + 1])};
    ports[id].evidence.first = &spans[id];
}

static void begin(size_t count)
{
    traces = (struct traces){0};
    facts = (struct facts){.devices = devices, .device_count = count};
    for (size_t i = 0; i < DEVICES; i++) {
        ports[i] = (struct port_facts){1, .received_bytes = NO_FACT, .transmitted_bytes = NO_FACT, .drops = NO_FACT};
        spans[i].end = samples[i];
        devices[i] = (struct device_facts){.instance = &ports[i], .ports = &ports[i], .port_count = 1};
    }
}

static void publish_after(usec_t wait)
{
    traces_update(&traces, &facts, INTERVAL, now += wait);
}

static void poll_sent(double total)
{
    ports[0].transmitted_bytes = (struct fact){total, (instant)(now + INTERVAL)};
    publish_after(INTERVAL);
}

static const struct point *point_at(size_t place, size_t index)
{
    return trace_point(&traces, traces_get(&traces, place), index);
}

START_TEST(it_keeps_the_last_points_and_their_span)
{
    double total = 1e15;

    begin(1);
    poll_sent(total);
    ck_assert_uint_eq(traces_length(&traces), 0);
    for (size_t poll = 1; poll <= (size_t)3 * TRACE_LENGTH; poll++) {
        poll_sent(total += (double)poll * to_seconds(INTERVAL));

        size_t length = traces_length(&traces);
        ck_assert_uint_eq(length, MIN(poll, TRACE_LENGTH - 1));
        ck_assert_uint_eq(traces_span(&traces), length * INTERVAL);
        ck_assert_double_eq(point_at(0, 0)->rates[SENT], (double)(poll - length + 1));
        ck_assert_double_eq(point_at(0, length - 1)->rates[SENT], (double)poll);
        ck_assert_float_nan(point_at(0, length - 1)->rates[RECEIVED]);
    }
    traces_done(&traces);
}
END_TEST

START_TEST(what_is_unread_is_unknown_until_a_reading_covers_it)
{
    begin(1);
    poll_sent(0);
    publish_after(INTERVAL);
    poll_sent(NAN);
    ck_assert_float_nan(point_at(0, 0)->rates[SENT]);
    ck_assert_float_nan(point_at(0, 1)->rates[SENT]);
    ck_assert_float_nan(point_at(0, 1)->errors);
    poll_sent(150);
    for (size_t i = 0; i < 3; i++)
        ck_assert_float_eq(point_at(0, i)->rates[SENT], 10);

    poll_sent(7);
    ck_assert_float_nan(point_at(0, 3)->rates[SENT]);
    traces_done(&traces);
}
END_TEST

START_TEST(errors_count_from_first_sight_and_a_lost_link_once)
{
    begin(1);
    set_errors(0, SYMBOL, 1000);
    ports[0].drops.value = 4;
    publish_after(INTERVAL);
    set_errors(0, SYMBOL, 1002);
    set_errors(0, RECEIVE, 500);
    publish_after(INTERVAL);
    set_errors(0, RECEIVE, 503);
    ports[0].drops.value++;
    publish_after(MILLISECOND);

    ck_assert_uint_eq(traces_length(&traces), 1);
    ck_assert_float_eq(point_at(0, 0)->errors, 5);
    ck_assert_float_eq(point_at(0, 0)->link_losses, 1);
    traces_done(&traces);
}
END_TEST

START_TEST(the_rises_that_are_named_are_those_that_are_drawn)
{
    double total = 0;

    begin(1);
    for (int poll = 0; poll < 4 * TRACE_LENGTH; poll++) {
        double sums[MOST_RISES] = {0}, drawn = 0, named = 0;

        set_errors(0, SYMBOL, total += (double)random_below(3));
        publish_after(random_below(4) > 0 ? INTERVAL : MILLISECOND);
        trace_sum_rises(&traces, traces_get(&traces, 0), sums);
        for (size_t i = 0; i < traces_length(&traces); i++)
            drawn += point_at(0, i)->errors;
        for (size_t i = 0; i < error_counter_count; i++)
            named += equal(error_counters[i].name, "symbol_error") ? sums[i] : -sums[i];
        ck_assert_double_eq(named, drawn);
    }
    traces_done(&traces);
}
END_TEST

START_TEST(a_trace_follows_its_port_as_devices_come_and_go)
{
    bool was_there[DEVICES] = {0};

    begin(0);
    publish_after(INTERVAL);
    for (int poll = 1; poll < 2000; poll++) {
        bool is_there[DEVICES] = {0};
        size_t first = random_below(DEVICES);

        facts.device_count = 0;
        for (size_t i = first; i < first + DEVICES; i++) {
            size_t id = i % DEVICES;

            set_errors(id, SYMBOL, poll * (double)(id + 1));
            if ((is_there[id] = random_below(4) > 0))
                devices[facts.device_count++] =
                    (struct device_facts){.instance = &ports[id], .ports = &ports[id], .port_count = 1};
        }
        publish_after(INTERVAL);
        for (size_t place = 0; place < facts.device_count; place++) {
            ptrdiff_t id = devices[place].ports - ports;

            ck_assert_double_eq(point_at(place, traces_length(&traces) - 1)->errors,
                                was_there[id] ? (double)id + 1 : 0);
        }
        ck_assert_ptr_null(traces_get(&traces, facts.device_count));
        memcpy(was_there, is_there, sizeof(was_there));
    }
    traces_done(&traces);
}
END_TEST

SUITE("traces", it_keeps_the_last_points_and_their_span, what_is_unread_is_unknown_until_a_reading_covers_it,
      errors_count_from_first_sight_and_a_lost_link_once, the_rises_that_are_named_are_those_that_are_drawn,
      a_trace_follows_its_port_as_devices_come_and_go)
