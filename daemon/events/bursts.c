/* Error counters that rise, merged into one event for as long as they go on. */
#include "daemon/events/counters.h"
#include "daemon/events/observation.h"

USES_FAMILIES(hca_port_saturated);

/* Some counters are read only once a minute. */
#define QUIET_TIME (2 * MINUTE + 30 * SECOND)
/* These keep a port that always has some errors from hiding when it had more, or others. */
#define LONGEST_BURST HOUR
#define JOINING_TIME (5 * MINUTE)

static void add_counts(const struct observation *o, const struct event *event, struct buffer *out)
{
    const struct seen_errors *errors = o->port->errors;

    FOREACH_N (rise, event->counters, event->counter_count) {
        bool is_stuck =
            o->facts && find_labelled_fact(&o->facts->evidence, hca_port_saturated, "counter", rise->name).value > 0;
        const char *joint = rise + 1 == event->counters + event->counter_count ? " and " : ", ";

        buffer_printf(out, "%s%s%s %s", rise == event->counters ? "counted " : joint, is_stuck ? "at least " : "",
                      count_phrase(rise->count).text, rise->name);
    }
    if (event->after)
        buffer_add_text(out, " since the daemon last ran");
    else if (errors->rose_at > errors->began)
        buffer_printf(out, " in %s", DURATION_TEXT((usec_t)(errors->rose_at - errors->began)));
    buffer_add_text(out, ".");
}

static void report_burst(const struct observation *o, bool is_news)
{
    struct seen_errors *errors = o->port->errors;
    CLEANUP(buffer_done) struct buffer message = {0};
    CLEANUP(buffer_done) struct buffer suggestions = {0};
    struct rise rises[MOST_RISES];
    struct event event = {EVENT_ERRORS,
                          .id = errors->id,
                          .time = errors->time,
                          .after = errors->after,
                          .until = errors->time + (usec_t)(errors->rose_at - errors->began),
                          .counters = rises};

    for (size_t i = 0; i < error_counter_count; i++) {
        const struct error_counter *counter = &error_counters[i];

        if (errors->rises[i] == 0)
            continue;
        rises[event.counter_count++] = (struct rise){counter->name, errors->rises[i]};
        if (!counter->is_mild)
            event.severity = STATUS_WARNING;
        if (!strstr(buffer_text(&suggestions), counter->suggests))
            buffer_printf(&suggestions, " %s", counter->suggests);
    }
    add_counts(o, &event, &message);
    name_jobs(&errors->jobs, &event, &message);
    report_with(o, (struct report_options){.is_quiet = !is_news}, event, "%s%s", buffer_text(&message),
                buffer_text(&suggestions));
    errors->is_logged = is_news;
}

void end_burst(const struct observation *o, bool at_once)
{
    struct seen_errors *errors = o->port->errors;

    if (!errors || errors->id == 0 || (!at_once && is_within(errors->rose_at, o->moment->now, QUIET_TIME)))
        return;
    if (!errors->is_logged)
        report_burst(o, true);
    errors->id = 0;
    memset(errors->rises, 0, sizeof(errors->rises));
    names_done(&errors->jobs);
}

static void add_to_burst(const struct observation *o, const double *rises, bool are_old)
{
    struct seen_errors *errors = o->port->errors;
    bool has_new_counter = false;

    for (size_t i = 0; i < error_counter_count; i++)
        has_new_counter |= rises[i] > 0 && errors->rises[i] == 0;
    end_burst(o, are_old != (errors->after != 0) ||
                     !is_within(errors->began, o->moment->now, has_new_counter ? JOINING_TIME : LONGEST_BURST));

    bool begins = errors->id == 0;
    if (begins) {
        errors->id = new_event_id(o);
        errors->time = o->moment->wall_clock;
        errors->after = unwatched_since(o, are_old);
        errors->began = o->moment->now;
    }
    for (size_t i = 0; i < error_counter_count; i++)
        errors->rises[i] += rises[i];
    errors->rose_at = o->moment->now;
    /* Those that hold it now may have had no part in errors from before. */
    if (!are_old)
        add_jobs(o, &errors->jobs);
    report_burst(o, begins || has_new_counter);
}

void observe_errors(const struct observation *o)
{
    double totals[MOST_RISES], rises[2][MOST_RISES] = {0}; /* while we watched, and before */
    bool has_risen[2] = {false};
    struct seen_errors *errors = read_error_counters(&o->facts->evidence, totals) ? seen_errors(o->port) : NULL;

    for (size_t i = 0; errors && i < error_counter_count; i++) {
        bool is_old = errors->old >> i & 1;

        if (!is_known(totals[i]))
            continue;
        /* A total falls when the driver is loaded again. */
        if (totals[i] > errors->totals[i]) {
            rises[is_old][i] = totals[i] - errors->totals[i];
            has_risen[is_old] = true;
        } else if (totals[i] != errors->totals[i]) {
            o->observer->has_learnt = true;
        }
        errors->totals[i] = totals[i];
        errors->old &= ~(UINT64_C(1) << i);
    }
    if (has_risen[true])
        add_to_burst(o, rises[true], true);
    if (has_risen[false])
        add_to_burst(o, rises[false], false);
}
