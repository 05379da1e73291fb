#include "daemon/web/status/rows.h"

#include "daemon/web/status/html.h"

static bool is_about(const struct finding *finding, const struct row *row)
{
    const struct device_record *record = finding->record;

    return record && (row->device ? record->facts == row->device : record == row->record) &&
           (row->number == NO_PORT || finding->port == NO_PORT || finding->port == row->number);
}

static bool is_about_errors(const struct check *check)
{
    return equal(check->name, "link_errors") || equal(check->name, "link_flap") || equal(check->name, "signal");
}

static void add(struct buffer *list, const struct findings *findings, struct row row)
{
    for (size_t i = 0; i < findings->count && findings->items[i].standing <= STANDING_SILENCED; i++) {
        const struct finding *finding = &findings->items[i];

        if (!is_about(finding, &row) || finding->standing == STANDING_DOUBT)
            continue;
        if (finding->standing == STANDING_RAISED)
            row.status = worse_status(row.status, finding->severity);
        row.is_pending |= finding->standing == STANDING_PENDING;
        row.has_error_finding |= is_about_errors(finding->check);
    }
    buffer_add(list, &row, sizeof(row));
}

/* What is pending may turn out critical. */
static int rank_of(const struct row *row)
{
    static const int ranks[] = {
        [STATUS_CRITICAL] = 0, [STATUS_WARNING] = 2, [STATUS_UNKNOWN] = 3, [STATUS_HEALTHY] = 4};

    return MIN(ranks[row->status], row->is_pending ? 1 : INT_MAX);
}

static int by_rank(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    int order = rank_of(a) - rank_of(b);

    if (order == 0)
        order = strverscmp(a->name, b->name);
    return order != 0 ? order : a->number - b->number;
}

static void sort(struct buffer *list)
{
    if (LISTED_COUNT(list) > 1)
        qsort(LISTED(list), LISTED_COUNT(list), sizeof(struct row), by_rank);
}

void list_ports(const struct health *health, struct buffer *ret)
{
    const struct findings *findings = &health->results.findings;
    size_t place = 0;

    FOREACH_N (device, health->facts.devices, health->facts.device_count)
        FOREACH_N (port, device->ports, device->port_count)
            add(ret, findings,
                (struct row){device->name, port->number, NULL, device, port, place++,
                             worse_status(port->status, device->status)});
    FOREACH_N (record, RECORDS(&health->history), RECORD_COUNT(&health->history))
        FOREACH_N (past, PORTS(*record), PORT_COUNT(*record))
            if ((*record)->label && past->was_active && !past->retired && !facts_port((*record)->facts, past->number))
                add(ret, findings, (struct row){(*record)->label, past->number, *record, (*record)->facts});
    sort(ret);
}

void list_adapters(const struct health *health, struct buffer *ret)
{
    const struct findings *findings = &health->results.findings;

    FOREACH_N (device, health->facts.devices, health->facts.device_count) {
        struct row row = {device->name, NO_PORT, .device = device, .status = device->status};

        FOREACH_N (port, device->ports, device->port_count)
            row.status = worse_status(row.status, port->status);
        add(ret, findings, row);
    }
    FOREACH_N (record, RECORDS(&health->history), RECORD_COUNT(&health->history))
        if ((*record)->label && !(*record)->facts)
            add(ret, findings, (struct row){(*record)->label, NO_PORT, *record});
    sort(ret);
}

/* Of one that has no finding, but that nobody would call healthy; or else NULL. */
static const char *idle_word(const struct row *row)
{
    if (row->record)
        return row->record->is_away ? "Lent out" : "Missing";
    return row->port && !port_is_active(row->port) ? "Not active" : NULL;
}

void begin_row(struct buffer *out, const struct row *row)
{
    html_add(out, "<tr><th scope=row>$", row->name);
    if (row->number != NO_PORT)
        buffer_printf(out, ":%d", row->number);
    if (row->device && row->device->is_virtual)
        buffer_add_text(out, "<small>virtual function</small>");
    buffer_add_text(out, "</th><td class=state>");
    if (row->is_pending && row->status != STATUS_CRITICAL)
        html_add_pending(out);
    else if (row->status == STATUS_HEALTHY && idle_word(row))
        html_add_quiet(out, idle_word(row));
    else
        html_add_status(out, row->status);
    buffer_add_text(out, "</td>");
}
