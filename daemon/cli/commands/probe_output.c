#include "daemon/cli/commands/probe_output.h"

#include <stdio.h>

#define CLEAR_LINE "\r\033[K"

static double to_gigabits(double bytes)
{
    return bytes * 8 / 1e9;
}

/* Two decimals as perftest gives, and more for figures that would otherwise be all zeros. */
static int decimals(double value)
{
    return value >= 1 ? 2 : value >= 0.01 ? 4 : 6;
}

static const char *clean(struct buffer *buffer, const char *text)
{
    buffer->size = 0;
    text_add_clean(buffer, text);
    return buffer_text(buffer);
}

static void print_table(const struct probe_report *report)
{
    printf("%10s %12s %12s\n", "bytes", "Gb/s", "Mmsg/s");
    FOREACH_N (point, report->points, report->point_count) {
        double bandwidth = to_gigabits(point->bandwidth);
        double rate = point->bandwidth / (double)point->message_size / 1e6;

        printf("%10zu %12.6f %12.6f\n", point->message_size, bandwidth, rate);
    }
}

static void print_measurement(const struct probe_request *request, const struct probe_report *report)
{
    double bandwidth = to_gigabits(probe_bandwidth(report)), ceiling = probe_ceiling(report);

    printf("%s %s%.*f Gb/s", request->reads ? "read" : "write", request->sweep ? "at best " : "", decimals(bandwidth),
           bandwidth);
    if (ceiling > 0)
        printf(", %.1f%% of %s %.4g Gb/s%s", 100 * probe_bandwidth(report) / ceiling,
               ceiling < report->link_rate ? "PCIe's" : "the link's", to_gigabits(ceiling),
               probe_is_slow(report) ? " (SLOW)" : "");
    else
        printf(" (%s)", report->is_software ? "copied by the CPU, so no ceiling" : "ceiling unknown");
    printf(", latency %.2f us\n", report->latency * 1e6);
}

void probe_print_text(const struct port *port, const struct probe_request *request, const struct probe_report *report)
{
    CLEANUP(buffer_done) struct buffer name = {0}, detail = {0};

    clean(&name, port->device->name);
    if (report->point_count > 0) {
        printf("%s:%d: ", buffer_text(&name), port->number);
        print_measurement(request, report);
        if (request->sweep)
            print_table(report);
    }
    if (report->status != PROBE_OK)
        printf("%s:%d: %s (%s): %s\n", buffer_text(&name), port->number,
               probe_failed(report->status) ? "FAILED"
               : report->point_count > 0    ? "stopped"
                                            : "skipped",
               probe_status_name(report->status), clean(&detail, report->detail));
    fflush(stdout);
}

static void add_text(struct json_object *object, const char *key, const char *text)
{
    CLEANUP(buffer_done) struct buffer buffer = {0};

    if (*text)
        json_object_object_add(object, key, json_object_new_string(clean(&buffer, text)));
}

static void add_count(struct json_object *object, const char *key, uint64_t count)
{
    json_object_object_add(object, key, json_object_new_int64((int64_t)count));
}

static void add_known(struct json_object *object, const char *key, double value)
{
    if (value > 0)
        json_object_object_add(object, key, json_object_new_double(value));
}

static struct json_object *sweep_to_json(const struct probe_report *report)
{
    struct json_object *rows = json_object_new_array(), *row;

    FOREACH_N (point, report->points, report->point_count)
        if (rows && (row = json_object_new_object())) {
            add_count(row, "message_bytes", point->message_size);
            add_known(row, "bandwidth_bytes_per_second", point->bandwidth);
            add_known(row, "messages_per_second", point->bandwidth / (double)point->message_size);
            json_object_array_add(rows, row);
        }
    return rows;
}

struct json_object *probe_to_json(const struct port *port, const struct probe_request *request,
                                  const struct probe_report *report)
{
    struct json_object *object = json_object_new_object();

    if (!object)
        return NULL;
    add_text(object, "device", port->device->name);
    add_count(object, "port", (uint64_t)port->number);
    add_text(object, "operation", request->reads ? "read" : "write");
    add_text(object, "status", probe_status_name(report->status));
    add_text(object, "detail", report->detail);
    add_known(object, "bandwidth_bytes_per_second", probe_bandwidth(report));
    add_known(object, "ceiling_bytes_per_second", probe_ceiling(report));
    if (report->status == PROBE_OK && probe_ceiling(report) > 0)
        json_object_object_add(object, "slow", json_object_new_boolean(probe_is_slow(report)));
    add_known(object, "latency_seconds", report->latency);
    add_count(object, "bytes", report->bytes);
    add_count(object, "messages", report->messages);
    if (request->sweep)
        json_object_object_add(object, "sweep", sweep_to_json(report));
    return object;
}

void probe_show_progress(const struct port *port, const struct probe_request *request, enum probe_stage stage,
                         const struct probe_report *so_far)
{
    CLEANUP(buffer_done) struct buffer name = {0};

    if (!isatty(STDERR_FILENO))
        return;
    fprintf(stderr, CLEAR_LINE "%s:%d: ", clean(&name, port->device->name), port->number);
    if (stage == STAGE_WAITING)
        fputs("waiting for another probe to finish...", stderr);
    else if (request->sweep)
        fprintf(stderr, "measuring size %zu of %d...", so_far->point_count + 1, SWEEP_SIZES);
    else
        fputs("measuring...", stderr);
}

void probe_clear_progress(void)
{
    if (isatty(STDERR_FILENO))
        fputs(CLEAR_LINE, stderr);
}
