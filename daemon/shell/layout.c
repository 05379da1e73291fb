#include "daemon/shell/layout.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "lib/util/columns.h"
#include "lib/util/units.h"

#define RECENTLY (10 * SECOND)
#define WIDEST_NAME 24
#define WIDEST_BAR 40
#define NARROWEST_BAR ((int)sizeof("[100%]") - 1)
/* The rate, two figures, the congestion and the gaps. */
#define FIXED_COLUMNS 38
/* The summary, the heading and the keys. */
#define FIXED_ROWS 3

static const char *const order_names[ORDERS] = {"name", "traffic", "congestion"};

static struct phrase gigabits(double bytes_per_second)
{
    struct phrase phrase;

    snprintf(phrase.text, sizeof(phrase.text), "%.1f", bytes_per_second * 8 / 1e9);
    if (!isfinite(bytes_per_second))
        text_copy(phrase.text, sizeof(phrase.text), "-");
    return phrase;
}

static struct phrase clock_phrase(usec_t time)
{
    struct phrase phrase = {""};
    struct tm parts;

    if (localtime_r(&(time_t){(time_t)(time / SECOND)}, &parts))
        strftime(phrase.text, sizeof(phrase.text), "%H:%M:%S", &parts);
    return phrase;
}

static struct phrase per_second(const char *name, double count)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T"};
    struct phrase phrase;
    size_t i = 0;

    for (; i + 1 < LENGTH(prefixes) && count >= 999.5; i++)
        count /= 1000;
    snprintf(phrase.text, sizeof(phrase.text), "%s=%.*f%s/s", name, count < 9.95, count, prefixes[i]);
    return phrase;
}

/* The gravest sign that the port shows. Their units have nothing in common, so each is named. */
static struct phrase congestion(const struct port_activity *port)
{
    struct phrase phrase = {"-"};

    if (port->paused_share >= 0.0005)
        snprintf(phrase.text, sizeof(phrase.text), "paused=%.1f%%", MIN(port->paused_share, 1) * 100);
    else if (port->wait_ticks > 0)
        phrase = per_second("wait", port->wait_ticks);
    else if (port->notifications > 0)
        phrase = per_second("cnp", port->notifications);
    else if (!isnan(port->paused_share) || !isnan(port->wait_ticks) || !isnan(port->notifications))
        text_copy(phrase.text, sizeof(phrase.text), "none");
    return phrase;
}

static double or_zero(double number)
{
    return isnan(number) ? 0 : number;
}

static int descending(double a, double b)
{
    return (or_zero(a) < or_zero(b)) - (or_zero(a) > or_zero(b));
}

static int compare_ports(const void *first, const void *second, void *data)
{
    const struct port_activity *a = first, *b = second;
    enum order order = *(enum order *)data;
    int result = 0;

    if (order == BY_TRAFFIC)
        result =
            descending(or_zero(a->received) + or_zero(a->transmitted), or_zero(b->received) + or_zero(b->transmitted));
    if (order == BY_CONGESTION && (result = descending(a->paused_share, b->paused_share)) == 0 &&
        (result = descending(a->wait_ticks, b->wait_ticks)) == 0)
        result = descending(a->notifications, b->notifications);
    return result != 0 ? result : descending((double)b->place, (double)a->place);
}

static int compare_movers(const void *first, const void *second)
{
    const struct mover *a = *(const struct mover *const *)first, *b = *(const struct mover *const *)second;

    return a->moved_at != b->moved_at ? descending((double)a->moved_at, (double)b->moved_at) : (a > b) - (a < b);
}

struct canvas {
    struct buffer *out;
    int width, rows_left;
    int name_width, bar_width;
    usec_t time;
};

PRINTF_LIKE(3) static void add_line(struct canvas *canvas, enum line_style style, const char *format, ...)
{
    char text[1024];
    va_list arguments;

    if (canvas->rows_left <= 0)
        return;
    canvas->rows_left--;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    buffer_printf(canvas->out, "%c", style);
    text_add_fitted(canvas->out, text, canvas->width);
    buffer_add_text(canvas->out, "\n");
}

/* "[#######   70%]" */
static void draw_bar(char bar[static WIDEST_BAR + 1], int width, double traffic, double rate)
{
    char percent[sizeof("100%")];
    double share = MIN(traffic / rate, 1);

    memset(bar, ' ', (size_t)width);
    bar[width] = '\0';
    if (width < NARROWEST_BAR || !(traffic >= 0 && rate > 0))
        return;
    memset(bar + 1, '#', (size_t)(share * (width - 2) + 0.5));
    size_t length = (size_t)snprintf(percent, sizeof(percent), "%.0f%%", share * 100);
    memcpy(bar + width - 1 - length, percent, length);
    bar[0] = '[';
    bar[width - 1] = ']';
}

static enum line_style style_of(const struct canvas *canvas, usec_t moved_at)
{
    return moved_at > 0 && moved_at + RECENTLY > canvas->time ? LINE_NOTABLE : LINE_PLAIN;
}

static void add_port(struct canvas *canvas, const struct port_activity *port)
{
    CLEANUP(buffer_done) struct buffer name = {0};
    enum line_style style = style_of(canvas, port->moved_at);
    char mark = style == LINE_NOTABLE ? '!' : ' ', in[WIDEST_BAR + 1], out[WIDEST_BAR + 1];

    text_add_fitted(&name, port->name, canvas->name_width);
    if (!port->is_active) {
        add_line(canvas, style, "%s%c %s", buffer_text(&name), mark, port->state);
        return;
    }
    draw_bar(in, canvas->bar_width, port->received, port->rate);
    draw_bar(out, canvas->bar_width, port->transmitted, port->rate);
    add_line(canvas, style, "%s%c %6s %6s %s %6s %s %s", buffer_text(&name), mark, gigabits(port->rate).text,
             gigabits(port->received).text, in, gigabits(port->transmitted).text, out, congestion(port).text);
}

static void add_summary(struct canvas *canvas, const struct activity *activity, const char *host)
{
    size_t count = BUFFER_COUNT(&activity->ports, struct port_activity), active = 0;

    if (!activity->is_current) {
        add_line(canvas, LINE_NOTABLE, "%s", activity->problem ? activity->problem : "Reading the adapters.");
        return;
    }
    EACH_PORT_ACTIVITY(port, activity)
    active += port->is_active;
    add_line(canvas, LINE_PLAIN, "%s  %s  %zu of %zu port%s active  traffic in Gb/s", clock_phrase(activity->time).text,
             activity->is_recording ? "A recording" : host, active, count, plural((double)count));
}

static void add_movers(struct canvas *canvas, const struct activity *activity, const struct buffer *movers, int rows)
{
    size_t count = BUFFER_COUNT(movers, const struct mover *);

    if (rows <= 0)
        return;
    if (count == 0) {
        add_line(canvas, LINE_PLAIN, "No other counter has moved. The adapters are polled every %s.",
                 DURATION_TEXT(activity->poll_interval));
        return;
    }
    add_line(canvas, LINE_HEADING, "%-*s %14s  %-8s  COUNTER (%zu moved; polled every %s)", canvas->name_width, "PORT",
             "RISE", "LAST", count, DURATION_TEXT(activity->poll_interval));
    FOREACH_N (mover, BUFFER_ITEMS(movers, const struct mover *), MIN(count, (size_t)rows - 1)) {
        CLEANUP(buffer_done) struct buffer name = {0};

        text_add_fitted(&name, (*mover)->port, canvas->name_width);
        add_line(canvas, style_of(canvas, (*mover)->moved_at), "%s %14s  %s  %s", buffer_text(&name),
                 count_phrase((*mover)->rise).text, clock_phrase((*mover)->moved_at).text, (*mover)->counter);
    }
}

static int widest_name(const struct activity *activity)
{
    int width = (int)strlen("PORT");

    EACH_PORT_ACTIVITY(port, activity)
    width = MAX(width, text_width(port->name));
    EACH_MOVER(mover, activity)
    width = MAX(width, text_width(mover->port));
    return width;
}

/* The most recent first. */
static void list_movers(const struct activity *activity, struct buffer *movers)
{
    EACH_MOVER(mover, activity)
    if (mover->rise > 0)
        buffer_add(movers, &mover, sizeof(struct mover *));
    if (movers->size > 0)
        qsort(movers->data, BUFFER_COUNT(movers, struct mover *), sizeof(struct mover *), compare_movers);
}

void layout_screen(struct activity *activity, const char *host, struct viewport *viewport, struct buffer *out)
{
    CLEANUP(buffer_done) struct buffer movers = {0};
    struct port_activity *ports = BUFFER_ITEMS(&activity->ports, struct port_activity);
    int count = (int)BUFFER_COUNT(&activity->ports, struct port_activity);
    struct canvas canvas = {out, viewport->width, viewport->height, .time = activity->time};

    list_movers(activity, &movers);
    if (count > 0)
        qsort_r(ports, (size_t)count, sizeof(*ports), compare_ports, &viewport->order);
    canvas.name_width = MIN(widest_name(activity), MAX(WIDEST_NAME, viewport->width / 3));
    canvas.bar_width = MIN((viewport->width - canvas.name_width - FIXED_COLUMNS) / 2, WIDEST_BAR);
    if (canvas.bar_width < NARROWEST_BAR)
        canvas.bar_width = 0;

    /* The counters get a third of the room if they need it, and whatever the ports leave. */
    int room = MAX(viewport->height - FIXED_ROWS, 0);
    int shown = MIN(count, room - MIN((int)BUFFER_COUNT(&movers, struct mover *) + 1, room / 3));
    viewport->port_rows = shown;
    viewport->first_port = MAX(MIN(viewport->first_port, count - shown), 0);

    add_summary(&canvas, activity, host);
    add_line(&canvas, LINE_HEADING, "%-*s  %6s %6s %*s %6s %*s CONGESTION", canvas.name_width, "PORT", "RATE", "IN",
             canvas.bar_width, "", "OUT", canvas.bar_width, "");
    for (int i = 0; i < shown; i++)
        add_port(&canvas, &ports[viewport->first_port + i]);
    if (room - shown > 2)
        add_line(&canvas, LINE_PLAIN, "%s", "");
    if (count > 0 || movers.size > 0)
        add_movers(&canvas, activity, &movers, canvas.rows_left - 1);
    while (canvas.rows_left > 1)
        add_line(&canvas, LINE_PLAIN, "%s", "");
    if (shown < count)
        add_line(&canvas, LINE_HEADING, "q quit  s sort (by %s)  arrows scroll (ports %d-%d of %d)",
                 order_names[viewport->order], viewport->first_port + 1, viewport->first_port + shown, count);
    else
        add_line(&canvas, LINE_HEADING, "q quit  s sort (by %s)", order_names[viewport->order]);
}

static void add_latest_rises(const struct activity *activity, const struct port_activity *port, struct buffer *out)
{
    const char *joint = "";

    if (port->moved_at == activity->time)
        EACH_MOVER(mover, activity)
    if (mover->latest_rise > 0 && equal(mover->port, port->name)) {
        buffer_printf(out, "%s%s+%.0f", joint, mover->counter, mover->latest_rise);
        joint = ",";
    }
    buffer_add_text(out, *joint ? "\n" : "-\n");
}

void layout_lines(const struct activity *activity, bool with_heading, struct buffer *out)
{
    int name_width = widest_name(activity);

    if (with_heading)
        buffer_printf(out, "%-8s %-*s %-8s %9s %8s %8s %-13s MOVED\n", "TIME", name_width, "PORT", "STATE", "RATE_Gb/s",
                      "IN_Gb/s", "OUT_Gb/s", "CONGESTION");
    EACH_PORT_ACTIVITY(port, activity)
    {
        buffer_printf(out, "%s ", clock_phrase(activity->time).text);
        text_add_fitted(out, port->name, name_width);
        buffer_printf(out, " %-8s %9s %8s %8s %-13s ", port->state, gigabits(port->rate).text,
                      gigabits(port->received).text, gigabits(port->transmitted).text, congestion(port).text);
        add_latest_rises(activity, port, out);
    }
}
