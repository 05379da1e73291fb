#include "daemon/web/status/document.h"

#include <limits.h>
#include <stdio.h>

#include "daemon/health/report/summary.h"
#include "daemon/web/status/html.h"
#include "daemon/web/status/lists.h"
#include "daemon/web/status/ports.h"
#include "daemon/web/status/rows.h"
#include "lib/util/real.h"
#include "lib/util/times.h"

#define FAILING_DEVICES_NAMED 4

USES_FAMILIES(hca_pcie_lanes, hca_pcie_path_rate_bytes_per_second, hca_device_temperature_celsius, hca_driver_info);

static void add_head(struct buffer *out, const struct health *health, bool follow, usec_t now)
{
    char node[HOST_NAME_MAX + 1] = "Recording";

    if (health->view.host->live && gethostname(node, sizeof(node)) < 0)
        text_copy(node, sizeof(node), "This node");
    html_add(out,
             "<!doctype html>\n<html lang=en><meta charset=utf-8>"
             "<meta name=viewport content='width=device-width,initial-scale=1'>"
             "<title>$: $ - hca_exporter</title><link rel=icon href='data:,'>",
             node, status_word(health->verdict.status));
    buffer_printf(out, "<style>%s</style>\n", stylesheet);
    if (follow)
        buffer_printf(out,
                      "<script>%s</script><noscript><meta http-equiv=refresh content=5></noscript>\n"
                      "<body class=followed>",
                      follow_script);
    html_add(out,
             "<header><b>$</b><small>$</small><nav><a id=reload href='$'>Reload</a>"
             "<a id=follow href='$'>Follow: $</a><a id=metrics href=metrics>Metrics</a>"
             "<a id=json href=health>JSON</a></nav></header>\n<main>",
             node, DATE_TEXT(now), follow ? "?follow" : "?", follow ? "?" : "?follow", follow ? "on" : "off");
    if (!health->view.host->live)
        buffer_add_text(out, "<p class=note id=recording><b>This is a recording or a sample,</b> "
                             "not this machine's adapters.</p>\n");
}

static void add_verdict(struct buffer *out, const struct health *health, bool follow, usec_t now)
{
    CLEANUP(buffer_done) struct buffer summary = {0};

    health_summarize(health, WHOLE_NODE, &summary);
    html_add(out, "<div id=top><section id=verdict class=$><h1>$</h1><p>$</p></section>",
             status_name(health->verdict.status), status_word(health->verdict.status), buffer_text(&summary));
    if (follow)
        html_add(out,
                 "<section id=silent class=unknown role=alert><h1>Not answering</h1><p>The daemon is not answering, so "
                 "the node's state is unknown. What follows is from $. This page keeps trying.</p></section>",
                 DATE_TEXT(now));
    buffer_add_text(out, "</div>\n");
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
    buffer_add_text(out, "</td>");
}

static void add_missing_adapter(struct buffer *out, const struct device_record *record)
{
    add_cell(out, "Model", record->is_away ? "Not on this host" : "Missing", record->node_guid);
    add_cell(out, "Firmware", NULL, NULL);
    add_cell(out, "PCIe", record->pci_address, NULL);
    add_cell(out, "Temperature", NULL, NULL);
}

static void add_adapters(struct buffer *out, const struct health *health)
{
    struct fact driver = find_fact(&health->facts.evidence, hca_driver_info);
    CLEANUP(buffer_done) struct buffer rows = {0};

    list_adapters(health, &rows);
    out->failed |= rows.failed;
    if (LISTED_COUNT(&rows) == 0)
        return;
    buffer_add_text(out, "<h2>Adapters");
    if (driver.sample)
        html_add(out, "<small>Driver: $ $</small>", fact_label(driver, "stack"), fact_label(driver, "version"));
    buffer_add_text(out, "</h2><div class=card><table id=adapters><thead><tr><th>Adapter<th>Status<th>Model"
                         "<th>Firmware<th>PCIe<th>Temperature</thead><tbody>\n");
    FOREACH_N (row, LISTED(&rows), LISTED_COUNT(&rows)) {
        begin_row(out, row);
        if (row->device)
            add_adapter(out, row->device);
        else
            add_missing_adapter(out, row->record);
        buffer_add_text(out, "</tr>\n");
    }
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

int document_render(const struct page_content *content, bool follow, usec_t now, struct buffer *out)
{
    const struct health *health = content->health;

    add_head(out, health, follow, now);
    add_verdict(out, health, follow, now);
    add_findings(out, health);
    add_ports(out, health, &content->traces);
    add_events(out, content->events);
    add_adapters(out, health);
    add_obstacles(out, health);
    add_collectors(out, &health->view, now);
    buffer_add_text(out, "</main><footer>hca_exporter " VERSION "</footer></html>\n");
    return out->failed ? -ENOMEM : 0;
}
