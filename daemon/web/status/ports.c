#include "daemon/web/status/ports.h"

#include <stdio.h>

#include "daemon/web/status/html.h"
#include "lib/util/real.h"
#include "lib/util/units.h"

#define PLOT_HEIGHT 40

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

static void add_errors(struct buffer *out, const struct series *errors, const struct series *losses)
{
    buffer_add_text(out, "<td class=plot data-name=Errors>");
    if (!is_known(errors->sum) && !is_known(losses->sum)) {
        html_add(out, "<small>$</small></td>", errors->count ? "unknown" : "measuring");
        return;
    }
    begin_plot(out, errors->peak > 0 ? "errors" : "calm", errors, errors->peak);
    for (size_t i = 0; i < losses->count; i++)
        if (losses->values[i] > 0)
            buffer_printf(out, "<path class=mark d='M%zu.5 0V%d'/>", i, PLOT_HEIGHT);
    buffer_add_text(out, "<title>Link errors in each poll; a red line is a link drop</title></svg><small>");
    if (errors->sum > 0)
        buffer_printf(out, "%.6g error%s%s", errors->sum, plural(errors->sum), losses->sum > 0 ? ", " : "");
    if (losses->sum > 0)
        buffer_printf(out, "%.6g link drop%s", losses->sum, plural(losses->sum));
    else if (!(errors->sum > 0))
        buffer_add_text(out, is_known(errors->values[errors->count - 1]) ? "none" : "unknown");
    buffer_add_text(out, "</small></td>");
}

static void add_link(struct buffer *out, const struct port_facts *port)
{
    html_add(out, "<td data-name=Link>$", is_known(port->state) ? port_state_name(port) : "Unknown");
    if (is_known(port->rate))
        html_add(out, ", $", BIT_RATE_TEXT(port->rate));
    buffer_add_text(out, "<small>");
    if (port->speed != SPEED_UNKNOWN && is_known(port->lanes))
        buffer_printf(out, "%gX ", port->lanes);
    html_add(out, "$ $", link_speed_name(port->speed), port->link_layer);
    if (port->rate < port->best_rate)
        html_add(out, "</small><small>could be $", BIT_RATE_TEXT(port->best_rate));
    buffer_add_text(out, "</small></td>");
}

static void add_peer(struct buffer *out, const struct port_facts *port)
{
    if (port->peer_guid)
        html_add(out, "<td data-name='Cabled to'><bdi>$</bdi> port&nbsp;$<small>$</small></td>", port->peer_description,
                 port->peer_port, port->peer_guid);
    else if (port->netdev)
        html_add(out, "<td data-name=Interface><small>interface</small>$</td>", port->netdev);
    else
        html_add(out, "<td data-name='Cabled to'><small>$</small></td>",
                 port->state == PORT_DOWN ? "no link" : "unknown");
}

static void add_row(struct buffer *out, const struct device_facts *device, const struct port_facts *port,
                    const struct traces *traces, const struct trace *trace)
{
    const struct series received = series_of(traces, trace, offsetof(struct point, rates[RECEIVED])),
                        sent = series_of(traces, trace, offsetof(struct point, rates[SENT])),
                        errors = series_of(traces, trace, offsetof(struct point, errors)),
                        losses = series_of(traces, trace, offsetof(struct point, link_losses));
    enum status status = worse_status(port->status, device->status);

    html_add(out, "<tr><th scope=row>$", device->name);
    buffer_printf(out, ":%d</th><td class=state>", port->number);
    /* It has no finding, but nobody would call it healthy. */
    if (status == STATUS_HEALTHY && !port_is_active(port))
        buffer_add_text(out, "<span class='badge quiet'>Not active</span>");
    else
        html_add_status(out, status);
    buffer_add_text(out, "</td>");
    add_link(out, port);
    add_peer(out, port);
    add_traffic(out, "Received", "in", &received, &port->received_bytes, port->rate);
    add_traffic(out, "Sent", "out", &sent, &port->transmitted_bytes, port->rate);
    add_errors(out, &errors, &losses);
    buffer_add_text(out, "</tr>\n");
}

void add_ports(struct buffer *out, const struct facts *facts, const struct traces *traces)
{
    size_t count = 0;

    FOREACH_N (device, facts->devices, facts->device_count)
        count += device->port_count;
    if (count == 0)
        return;

    buffer_add_text(out, "<h2>Ports");
    if (traces_length(traces) > 0)
        html_add(out, "<small>Plots show the last $. Traffic is drawn against the link's rate.</small>",
                 DURATION_TEXT(traces_span(traces)));
    buffer_add_text(out, "</h2><div class=card><table id=ports><thead><tr><th>Port<th>Status<th>Link<th>Cabled to"
                         "<th>Received<th>Sent<th>Errors</thead><tbody>\n");
    FOREACH (status, worst_first) {
        size_t place = 0;

        FOREACH_N (device, facts->devices, facts->device_count)
            FOREACH_N (port, device->ports, device->port_count) {
                if (worse_status(port->status, device->status) == *status)
                    add_row(out, device, port, traces, traces_get(traces, place));
                place++;
            }
    }
    buffer_add_text(out, "</tbody></table></div>\n");
}
