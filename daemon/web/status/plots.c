#include "daemon/web/status/plots.h"

#include <stdio.h>

#include "daemon/events/counters.h"
#include "daemon/web/status/html.h"
#include "lib/util/real.h"
#include "lib/util/units.h"

#define PLOT_HEIGHT 40
#define COUNTERS_NAMED 3

USES_FAMILIES(hca_port_saturated);

struct series {
    double values[TRACE_LENGTH];
    size_t count;
    double peak, sum, latest; /* NAN if no value is known */
};

/* `offset` is that of a member of struct point. */
static struct series series_of(const struct traces *traces, const struct trace *trace, size_t offset)
{
    struct series series = {.count = trace ? traces_length(traces) : 0, .peak = NAN, .sum = NAN, .latest = NAN};

    for (size_t i = 0; i < series.count; i++) {
        float value;

        memcpy(&value, (const char *)trace_point(traces, trace, i) + offset, sizeof(value));
        series.values[i] = value;
        if (!is_known(value))
            continue;
        series.sum = value + (is_known(series.sum) ? series.sum : 0);
        series.peak = larger(series.peak, value);
        series.latest = value;
    }
    return series;
}

/* Anything above zero shows. */
static int depth_of(double value, double top)
{
    return PLOT_HEIGHT - (value > 0 ? MAX((int)nearest(value / top * PLOT_HEIGHT), 2) : 0);
}

/* Steps, with a gap where a value is unknown. */
static void add_steps(struct buffer *out, const struct series *series, double top, bool filled)
{
    buffer_add_text(out, filled ? "<path class=area d='" : "<path d='");
    for (size_t i = 0; i < series->count; i++) {
        if (!is_known(series->values[i]))
            continue;

        int depth = depth_of(series->values[i], top);
        bool ends = i + 1 == series->count || !is_known(series->values[i + 1]);

        if (i == 0 || !is_known(series->values[i - 1]))
            buffer_printf(out, "M%zu %dV%d", i, filled ? PLOT_HEIGHT : depth, depth);
        else if (depth != depth_of(series->values[i - 1], top))
            buffer_printf(out, "H%zuV%d", i, depth);
        if (ends)
            buffer_printf(out, "H%zuV%d", i + 1, filled ? PLOT_HEIGHT : depth);
    }
    buffer_add_text(out, "'/>");
}

/* Leaves the element open. */
static void begin_plot(struct buffer *out, const char *class, const struct series *series, double top)
{
    buffer_printf(out, "<svg class=%s viewBox='0 0 %zu %d' preserveAspectRatio=none role=img>", class, series->count,
                  PLOT_HEIGHT);
    if (series->peak > 0)
        add_steps(out, series, top, true);
    add_steps(out, series, top, false);
}

/* Unlike a link's rate, traffic can be far below a gigabit. */
static struct phrase traffic_phrase(double bytes_per_second)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T"};
    double bits = bytes_per_second * 8;
    struct phrase phrase;
    size_t i = 0;

    for (; i + 1 < LENGTH(prefixes) && bits >= 999.5; i++)
        bits /= 1000;
    snprintf(phrase.text, sizeof(phrase.text), "%.3g %sb/s", bits, prefixes[i]);
    return phrase;
}

/* The top of the plot is the link's rate, so that ports compare. */
static void add_traffic(struct buffer *out, const char *name, const char *class, const struct series *series,
                        const struct fact *bytes, double link_rate)
{
    html_add(out, "<td class=plot data-name=$>", name);
    if (!is_known(series->peak)) {
        html_add(out, "<small>$</small></td>", is_known(bytes->value) ? "measuring" : "unknown");
        return;
    }
    begin_plot(out, series->peak > 0 ? class : "calm", series, larger(link_rate, series->peak));
    html_add(out, "<title>Peak $</title></svg><small>$</small></td>", traffic_phrase(series->peak).text,
             is_known(bytes->value) ? traffic_phrase(series->latest).text : "unknown");
}

/* Those that say most come first. */
static void add_rises(struct buffer *out, const struct traces *traces, const struct trace *trace)
{
    double sums[MOST_RISES] = {0};
    size_t count = 0;

    trace_sum_rises(traces, trace, sums);
    for (size_t i = 0; i < error_counter_count; i++)
        if (sums[i] > 0 && count++ < COUNTERS_NAMED)
            html_add(out, "<small>$ $</small>", count_phrase(sums[i]).text, error_counters[i].name);
    if (count > COUNTERS_NAMED)
        buffer_printf(out, "<small>and %zu more</small>", count - COUNTERS_NAMED);
}

static void add_error_plot(struct buffer *out, const struct series *errors, const struct series *losses)
{
    begin_plot(out, errors->peak > 0 ? "errors" : "calm", errors, errors->peak);
    for (size_t i = 0; i < losses->count; i++)
        if (losses->values[i] > 0)
            buffer_printf(out, "<path class=mark d='M%zu.5 0V%d'/>", i, PLOT_HEIGHT);
    buffer_add_text(out, "<title>Errors in each poll; a red line is a link drop</title></svg>");
}

/* For a port on which nothing rose. */
static const char *calm_word(const struct row *row, const struct traces *traces, const struct trace *trace)
{
    if (row->has_error_finding)
        return "see the findings";
    if (!trace || trace->lacks_counters)
        return "unknown";
    return traces_length(traces) > 0 ? "none" : "measuring";
}

static void add_errors(struct buffer *out, const struct row *row, const struct traces *traces,
                       const struct trace *trace)
{
    const struct series errors = series_of(traces, trace, offsetof(struct point, errors)),
                        losses = series_of(traces, trace, offsetof(struct point, link_losses));

    buffer_add_text(out, "<td class='plot counts' data-name=Errors>");
    if (is_known(errors.sum) || is_known(losses.sum))
        add_error_plot(out, &errors, &losses);

    size_t without_words = out->size;
    if (losses.sum > 0)
        html_add(out, "<small>$ link drop$</small>", count_phrase(losses.sum).text, plural(losses.sum));
    if (trace)
        add_rises(out, traces, trace);
    EACH_FACT (stuck, &row->port->evidence, hca_port_saturated)
        if (stuck.value > 0)
            html_add(out, "<small><em>$ is stuck</em></small>", fact_label(stuck, "counter"));
    if (out->size == without_words)
        html_add(out, "<small>$</small>", calm_word(row, traces, trace));
    buffer_add_text(out, "</td>");
}

void add_plots(struct buffer *out, const struct row *row, const struct traces *traces)
{
    const struct trace *trace = traces_get(traces, row->place);
    const struct series received = series_of(traces, trace, offsetof(struct point, rates[RECEIVED])),
                        sent = series_of(traces, trace, offsetof(struct point, rates[SENT]));
    double link_rate = trace ? trace->link_rate : NAN;

    add_traffic(out, "Received", "in", &received, &row->port->received_bytes, link_rate);
    add_traffic(out, "Sent", "out", &sent, &row->port->transmitted_bytes, link_rate);
    add_errors(out, row, traces, trace);
}
