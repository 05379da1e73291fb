#include "daemon/web/status/document.h"

#include <limits.h>
#include <stdio.h>

#include "daemon/health/report/summary.h"
#include "daemon/web/status/html.h"
#include "daemon/web/status/ports.h"
#include "lib/util/real.h"
#include "lib/util/units.h"

/* The rest are folded away, so that the ports stay within reach. */
#define FINDINGS_IN_VIEW 8
#define FAILING_DEVICES_NAMED 4

USES_FAMILIES(hca_pcie_lanes, hca_pcie_path_rate_bytes_per_second, hca_device_temperature_celsius, hca_driver_info);

static void add_head(struct buffer *out, const struct health *health, usec_t now)
{
    char node[HOST_NAME_MAX + 1] = "Recording", time_text[32] = "";
    time_t seconds = (time_t)(now / SECOND);
    struct tm parts;

    if (health->view.host->live && gethostname(node, sizeof(node)) < 0)
        text_copy(node, sizeof(node), "This node");
    if (gmtime_r(&seconds, &parts))
        strftime(time_text, sizeof(time_text), "%F %T UTC", &parts);

    html_add(out,
             "<!doctype html>\n<html lang=en><meta charset=utf-8>"
             "<meta name=viewport content='width=device-width,initial-scale=1'>"
             "<title>$: $ - hca_exporter</title><link rel=icon href='data:,'>",
             node, status_word(health->verdict.status));
    buffer_printf(out, "<style>%s</style>\n", stylesheet);
    html_add(out,
             "<header><b>$</b><small>$</small><nav><a href='?'>Reload</a><a href='?follow'>Follow</a>"
             "<a href=metrics>Metrics</a><a href=health>JSON</a></nav></header>\n<main>",
             node, time_text);
    if (!health->view.host->live)
        buffer_add_text(out, "<p class=note id=recording><b>This is a recording or a sample,</b> "
                             "not this machine's adapters.</p>\n");
}

static void add_verdict(struct buffer *out, const struct health *health)
{
    CLEANUP(buffer_done) struct buffer summary = {0};

    health_summarize(health, WHOLE_NODE, &summary);
    html_add(out, "<section id=verdict class=$><h1>$</h1><p>$</p></section>\n", status_name(health->verdict.status),
             status_word(health->verdict.status), buffer_text(&summary));
    out->failed |= summary.failed;
    summary.size = 0;
    verdict_add_doubt(&health->verdict, &summary);
    if (health->verdict.doubt && health->verdict.status != STATUS_UNKNOWN)
        html_add(out, "<p class=note><b>In doubt:</b> $</p>\n", buffer_text(&summary));
    FOREACH_N (finding, health->results.findings.items, health->results.findings.count)
        if (finding->standing == STANDING_NOTE)
            html_add(out, "<p class=note>$</p>\n", finding->message);
    FOREACH (note, health->notes)
        if (**note)
            html_add(out, "<p class=note>$</p>\n", *note);
}

static void add_finding(struct buffer *out, const struct finding *finding)
{
    buffer_add_text(out, "<li>");
    if (finding->standing == STANDING_RAISED)
        html_add_status(out, finding->severity);
    else
        html_add(out, "<span class='badge quiet'>$</span>",
                 finding->standing == STANDING_PENDING ? "Pending" : "Silenced");
    html_add(out, "<b>$</b><span>$", finding->check->name, finding->message);
    if (finding->reason)
        html_add(out, "<small>Reason: $</small>", finding->reason);
    buffer_add_text(out, "</span></li>\n");
}

static bool is_fault(const struct finding *finding)
{
    return finding->standing <= STANDING_PENDING || finding->standing == STANDING_SILENCED;
}

static void add_findings(struct buffer *out, const struct health *health)
{
    const struct findings *findings = &health->results.findings;
    size_t count = 0, shown = 0;

    FOREACH_N (finding, findings->items, findings->count)
        count += is_fault(finding);
    if (count == 0)
        return;
    buffer_add_text(out, "<h2>Findings</h2><div class=card id=findings><ul>\n");
    FOREACH_N (finding, findings->items, findings->count) {
        if (!is_fault(finding))
            continue;
        if (shown++ == FINDINGS_IN_VIEW)
            buffer_printf(out, "</ul><details><summary>%zu more</summary><ul>\n", count - FINDINGS_IN_VIEW);
        add_finding(out, finding);
    }
    buffer_add_text(out, count > FINDINGS_IN_VIEW ? "</ul></details></div>\n" : "</ul></div>\n");
}

static enum status status_with_ports(const struct device_facts *device)
{
    enum status status = device->status;

    FOREACH_N (port, device->ports, device->port_count)
        status = worse_status(status, port->status);
    return status;
}

/* One with nothing in it is hidden on a narrow screen. */
static void add_cell(struct buffer *out, const char *name, const char *text, const char *detail)
{
    html_add(out, detail ? "<td data-name=$>$<small>$</small></td>" : "<td data-name=$>$</td>", name, text, detail);
}

static void add_adapter(struct buffer *out, const struct device_facts *device)
{
    double lanes = find_fact(&device->evidence, hca_pcie_lanes).value, celsius = NAN;
    double rate = find_fact(&device->evidence, hca_pcie_path_rate_bytes_per_second).value;
    char pcie[80] = "";

    html_add(out, "<tr><th scope=row>$<small>$</small></th><td class=state>", device->name,
             device->is_virtual ? "virtual function" : NULL);
    html_add_status(out, status_with_ports(device));
    buffer_add_text(out, "</td>");
    add_cell(out, "Model", device->hca_type, device->board_id);
    add_cell(out, "Firmware", device->firmware, device->driver);
    if (is_known(lanes) && is_known(rate))
        snprintf(pcie, sizeof(pcie), "x%g, %s to the root", lanes, BIT_RATE_TEXT(rate));
    add_cell(out, "PCIe", device->pci_address, if_known(pcie));
    buffer_add_text(out, "<td data-name=Temperature>");
    EACH_FACT (sensor, &device->evidence, hca_device_temperature_celsius)
        celsius = larger(celsius, sensor.value);
    if (is_known(celsius))
        buffer_printf(out, "%.0f °C", celsius);
    buffer_add_text(out, "</td></tr>\n");
}

static void add_adapters(struct buffer *out, const struct facts *facts)
{
    struct fact driver = find_fact(&facts->evidence, hca_driver_info);

    if (facts->device_count == 0)
        return;
    buffer_add_text(out, "<h2>Adapters");
    if (driver.sample)
        html_add(out, "<small>Driver: $ $</small>", fact_label(driver, "stack"), fact_label(driver, "version"));
    buffer_add_text(out, "</h2><div class=card><table id=adapters><thead><tr><th>Adapter<th>Status<th>Model"
                         "<th>Firmware<th>PCIe<th>Temperature</thead><tbody>\n");
    FOREACH (status, worst_first)
        FOREACH_N (device, facts->devices, facts->device_count)
            if (status_with_ports(device) == *status)
                add_adapter(out, device);
    buffer_add_text(out, "</tbody></table></div>\n");
}

/* One collector, at its worst over all devices. */
struct collector_row {
    size_t reports, failing;
    const struct report *named[FAILING_DEVICES_NAMED];
    usec_t oldest, slowest; /* `oldest` is NEVER if it has read nothing */
    uint64_t errors;
};

static struct collector_row sum_up(const struct view *view, size_t collector)
{
    struct collector_row sum = {.oldest = NEVER};

    for (const struct report *report = view->reports; report < view->reports + view->count;) {
        if (report->collector != collector) {
            report++;
            continue;
        }

        const struct collector_summary one = view_sum_up(view, report);
        sum.reports++;
        sum.errors += one.outcome.errors;
        sum.slowest = MAX(sum.slowest, one.outcome.duration);
        if (one.outcome.succeeded_at)
            sum.oldest = MIN(sum.oldest, one.outcome.succeeded_at);
        if (one.outcome.failed && sum.failing++ < LENGTH(sum.named))
            sum.named[sum.failing - 1] = report;
        report = one.end;
    }
    return sum;
}

static void add_collector(struct buffer *out, const struct view *view, size_t collector, usec_t now)
{
    const struct collector_row sum = sum_up(view, collector);

    if (sum.reports == 0)
        return;
    html_add(out, "<tr><th scope=row title='$'>$</th><td class=state>$", collectors[collector]->help,
             collectors[collector]->name, sum.failing ? NULL : "Working");
    FOREACH_N (named, sum.named, MIN(sum.failing, LENGTH(sum.named)))
        html_add(out, "<div><em>$$$</em></div>", (*named)->stalled ? "Stuck" : "Failing",
                 (*named)->device ? " on " : NULL, (*named)->device);
    if (sum.failing > LENGTH(sum.named))
        buffer_printf(out, "<small>and %zu more</small>", sum.failing - LENGTH(sum.named));
    html_add(out, "</td><td data-name='Oldest reading'>$$</td>",
             sum.oldest == NEVER ? "none yet" : DURATION_TEXT(now - MIN(sum.oldest, now)),
             sum.oldest == NEVER ? NULL : " ago");
    buffer_printf(out, "<td data-name='Slowest poll'>%.2f ms</td><td data-name='Lost readings'>%ju</td></tr>\n",
                  to_seconds(sum.slowest) * 1000, (uintmax_t)sum.errors);
}

static void add_collectors(struct buffer *out, const struct view *view, usec_t now)
{
    buffer_add_text(out, "<h2>Collectors</h2><div class=card><table id=collectors><thead><tr><th>Collector"
                         "<th>State<th>Oldest reading<th>Slowest poll<th>Lost readings</thead><tbody>\n");
    for (size_t collector = 0; collector < collector_count; collector++)
        add_collector(out, view, collector, now);
    buffer_add_text(out, "</tbody></table></div>\n");
}

static void add_obstacles(struct buffer *out, const struct health *health)
{
    CLEANUP(obstacles_done) struct obstacles obstacles = {0};

    obstacles_list(&obstacles, health, WHOLE_NODE);
    if (OBSTACLE_COUNT(&obstacles) == 0)
        return;
    buffer_add_text(out, "<h2>Not checked everywhere</h2><div class=card id=obstacles><ul>\n");
    FOREACH_N (obstacle, OBSTACLES(&obstacles), OBSTACLE_COUNT(&obstacles)) {
        html_add(out, "<li><span class='badge quiet'>Not made</span><b>$</b><span>$<small>", obstacle->check->name,
                 obstacle->reason);
        FOREACH_N (name, obstacle->subjects.items, obstacle->subjects.count)
            html_add(out, name == obstacle->subjects.items ? "$" : ", $", *name);
        buffer_add_text(out, "</small></span></li>\n");
    }
    buffer_add_text(out, "</ul></div>\n");
}

int document_render(const struct health *health, const struct traces *traces, usec_t now, struct buffer *out)
{
    add_head(out, health, now);
    add_verdict(out, health);
    add_findings(out, health);
    add_ports(out, &health->facts, traces);
    add_adapters(out, &health->facts);
    add_obstacles(out, health);
    add_collectors(out, &health->view, now);
    buffer_add_text(out, "</main><footer>hca_exporter " VERSION "</footer></html>\n");
    return out->failed ? -ENOMEM : 0;
}
