#include "daemon/health/report/summary.h"

USES_FAMILIES(hca_pci_function_without_device);

static void count_ports(const struct health *health, const struct scope *scope, struct buffer *out)
{
    size_t ports = 0, active = 0, devices = 0;

    FOREACH_N (place, RECORDS(&health->history), RECORD_COUNT(&health->history)) {
        const struct device_facts *device = (*place)->facts;

        if (!device || !scope_has(scope, *place, NO_PORT) || (device->role == ROLE_MANAGEMENT && !scope->device))
            continue;
        devices++;
        FOREACH_N (port, device->ports, device->port_count)
            if (scope_has(scope, *place, port->number)) {
                ports++;
                active += port_is_active(port);
            }
    }
    buffer_printf(out, "%zu of %zu port%s active on %zu device%s.", active, ports, plural((double)ports), devices,
                  plural((double)devices));
}

void health_summarize(const struct health *health, const struct scope *scope, struct buffer *out)
{
    const struct verdict verdict = verdict_of(&health->results.findings, scope);
    const char *bare = fact_label(find_fact(&health->facts.evidence, hca_pci_function_without_device), "pci_address");
    size_t silenced = 0;

    if (verdict.worst)
        buffer_add_text(out, verdict.worst->message);
    else if (verdict.doubt)
        verdict_add_doubt(&verdict, out);
    else if (health->facts.device_count > 0 || scope->device)
        count_ports(health, scope, out);
    else if (bare)
        buffer_printf(out, "The node has no RDMA device, though PCI function %s could have one.", bare);
    else
        buffer_add_text(out, "The node has no RDMA device.");
    if (verdict.raised_count > 1)
        buffer_printf(out, " (%zu more finding%s)", verdict.raised_count - 1, plural((double)verdict.raised_count - 1));

    FOREACH_N (finding, health->results.findings.items, health->results.findings.count)
        silenced += finding->standing == STANDING_SILENCED && scope_has_finding(scope, finding);
    if (silenced > 0 && verdict.status == STATUS_HEALTHY)
        buffer_printf(out, " (%zu silenced finding%s)", silenced, plural((double)silenced));
}

void finding_add_subject(const struct finding *finding, struct buffer *out)
{
    if (finding->device)
        buffer_add_text(out, finding->device);
    if (finding->port != NO_PORT)
        buffer_printf(out, ":%d", finding->port);
}

static struct obstacle *find_or_add(struct obstacles *obstacles, const struct finding *finding)
{
    FOREACH_N (obstacle, OBSTACLES(obstacles), OBSTACLE_COUNT(obstacles))
        if (obstacle->check == finding->check && equal(obstacle->reason, finding->reason))
            return obstacle;
    if (!buffer_add(&obstacles->list, &(struct obstacle){finding->check, finding->reason}, sizeof(struct obstacle)))
        return NULL;
    return &OBSTACLES(obstacles)[OBSTACLE_COUNT(obstacles) - 1];
}

static int by_check(const void *a, const void *b)
{
    const struct obstacle *first = a, *second = b;

    if (first->check != second->check)
        return check_place(first->check) < check_place(second->check) ? -1 : 1;
    return strcmp(first->reason, second->reason);
}

static bool has_raised(const struct findings *findings, const struct check *check, const struct scope *scope)
{
    for (size_t i = 0; i < findings->count && findings->items[i].standing == STANDING_RAISED; i++)
        if (findings->items[i].check == check && scope_has_finding(scope, &findings->items[i]))
            return true;
    return false;
}

void obstacles_list(struct obstacles *obstacles, const struct health *health, const struct scope *scope)
{
    CLEANUP(buffer_done) struct buffer name = {0};

    FOREACH_N (finding, health->results.findings.items, health->results.findings.count) {
        if (finding->standing != STANDING_NOT_MADE || (finding->record && !scope_has_finding(scope, finding)))
            continue;
        /* A single poll can find what it cannot rule out, by comparing with the history. */
        if (health->single_poll && finding->check->needs_watching &&
            has_raised(&health->results.findings, finding->check, scope))
            continue;

        struct obstacle *obstacle = find_or_add(obstacles, finding);
        name.size = 0;
        finding_add_subject(finding, &name);
        if (obstacle && name.size > 0)
            (void)names_add(&obstacle->subjects, buffer_text(&name));
    }
    if (OBSTACLES(obstacles))
        qsort(OBSTACLES(obstacles), OBSTACLE_COUNT(obstacles), sizeof(struct obstacle), by_check);
}

void obstacles_done(struct obstacles *obstacles)
{
    FOREACH_N (obstacle, OBSTACLES(obstacles), OBSTACLE_COUNT(obstacles))
        names_done(&obstacle->subjects);
    buffer_done(&obstacles->list);
}
