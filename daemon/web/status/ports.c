#include "daemon/web/status/ports.h"

#include "daemon/web/status/html.h"
#include "daemon/web/status/plots.h"
#include "lib/util/real.h"
#include "lib/util/units.h"

USES_FAMILIES(hca_port_module_info, hca_port_module_length_meters, hca_port_module_receive_power_watts,
              hca_port_raw_error_ratio);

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

/* A bond has a cable for each interface. */
static bool share_cable(struct fact a, struct fact b)
{
    const char *interface = fact_label(a, "interface");

    return !interface || same_text(interface, fact_label(b, "interface"));
}

static void add_light(struct buffer *out, const struct port_facts *port, struct fact module)
{
    double weakest = NAN;

    EACH_FACT (lane, &port->evidence, hca_port_module_receive_power_watts)
        if (share_cable(lane, module))
            weakest = -larger(-weakest, -lane.value);
    if (is_known(weakest))
        buffer_printf(out, "<small>light %.3g mW or more</small>", weakest * 1e3);
}

static void add_cable(struct buffer *out, const struct port_facts *port)
{
    buffer_add_text(out, "<td data-name=Cable>");
    EACH_FACT (module, &port->evidence, hca_port_module_info) {
        const char *serial = fact_label(module, "serial");

        html_add(out, "<div>$</div><small>$ $", serial ? serial : fact_label(module, "type"),
                 fact_label(module, "vendor"), fact_label(module, "part"));
        EACH_FACT (length, &port->evidence, hca_port_module_length_meters)
            if (share_cable(length, module))
                buffer_printf(out, ", %g&nbsp;m", length.value);
        buffer_add_text(out, "</small>");
        add_light(out, port, module);
    }
    EACH_FACT (ratio, &port->evidence, hca_port_raw_error_ratio)
        buffer_printf(out, "<small>raw error ratio %.2g</small>", ratio.value);
    buffer_add_text(out, "</td>");
}

static bool has_cable(const struct port_facts *port)
{
    return port && (find_fact(&port->evidence, hca_port_module_info).sample ||
                    find_fact(&port->evidence, hca_port_raw_error_ratio).sample);
}

static void add_missing(struct buffer *out, const struct row *row, bool with_cables)
{
    const char *peer = record_find_port(row->record, row->number)->peer;

    html_add(out, "<td data-name=Link>$</td>", row->record->is_away ? "Not on this host" : "Missing");
    html_add(out, *peer ? "<td data-name='Cabled to'><small>last seen on</small><bdi>$</bdi></td>" : "<td></td>", peer);
    buffer_printf(out, "<td colspan=%d></td>", with_cables ? 4 : 3);
}

static void add_row(struct buffer *out, const struct row *row, const struct traces *traces, bool with_cables)
{
    begin_row(out, row);
    if (row->port) {
        add_link(out, row->port);
        add_peer(out, row->port);
        if (with_cables)
            add_cable(out, row->port);
        add_plots(out, row, traces);
    } else {
        add_missing(out, row, with_cables);
    }
    buffer_add_text(out, "</tr>\n");
}

void add_ports(struct buffer *out, const struct health *health, const struct traces *traces)
{
    CLEANUP(buffer_done) struct buffer rows = {0};
    bool with_cables = false;

    list_ports(health, &rows);
    out->failed |= rows.failed;
    if (LISTED_COUNT(&rows) == 0)
        return;
    FOREACH_N (row, LISTED(&rows), LISTED_COUNT(&rows))
        with_cables |= has_cable(row->port);

    buffer_add_text(out, "<h2>Ports");
    if (traces_length(traces) > 0)
        html_add(out, "<small>Plots and counts cover the last $. Traffic is drawn against the link's rate.</small>",
                 DURATION_TEXT(traces_span(traces)));
    buffer_printf(out,
                  "</h2><div class=card><table id=ports><thead><tr><th>Port<th>Status<th>Link<th>Cabled to%s"
                  "<th>Received<th>Sent<th>Errors</thead><tbody>\n",
                  with_cables ? "<th>Cable" : "");
    FOREACH_N (row, LISTED(&rows), LISTED_COUNT(&rows))
        add_row(out, row, traces, with_cables);
    buffer_add_text(out, "</tbody></table></div>\n");
}
