/* Findings, when they are raised, change their severity or end. */
#include <stdio.h>

#include "daemon/events/observation.h"

/* By PCI address where there is one, since a finding outlives a rename. */
static bool is_same(const struct seen_finding *a, const struct seen_finding *b)
{
    return a->port == b->port && equal(a->check, b->check) &&
           (*a->pci_address && *b->pci_address ? equal(a->pci_address, b->pci_address) : equal(a->device, b->device));
}

static struct seen_finding describe(const struct observation *o, const struct finding *finding)
{
    const char *address = finding->record ? finding->record->pci_address : NULL;
    struct seen_finding seen = {.port = MAX(finding->port, 0),
                                .is_critical = finding->severity == STATUS_CRITICAL,
                                .is_silenced = finding->standing == STANDING_SILENCED,
                                .since = o->moment->now - ((instant)o->moment->wall_clock - (instant)finding->since),
                                .stands = true};

    text_copy(seen.check, sizeof(seen.check), finding->check->name);
    text_copy(seen.device, sizeof(seen.device), finding->device ? finding->device : "");
    text_copy(seen.pci_address, sizeof(seen.pci_address), address ? address : "");
    return seen;
}

static struct event event_for(const struct seen_finding *finding, enum event_kind kind)
{
    return (struct event){kind, .device = if_known(finding->device), .pci_address = if_known(finding->pci_address),
                          .port = finding->port > 0 ? (int)finding->port : NO_PORT, .check = finding->check};
}

static void report_raised(const struct observation *o, const struct seen_finding *seen, const struct finding *finding)
{
    struct event event = event_for(seen, EVENT_FINDING);

    event.severity = seen->is_silenced ? STATUS_HEALTHY : finding->severity;
    report_event(o, event, "Check %s %s %s%s: %s", seen->check, seen->is_silenced ? "would be" : "is",
                 seen->is_critical ? "critical" : "at warning", seen->is_silenced ? " but for a silence" : "",
                 finding->message ? finding->message : "");
}

static void report_resolved(const struct observation *o, const struct seen_finding *finding)
{
    struct event event = event_for(finding, EVENT_RESOLVED);
    char port[16] = "";

    if (event.port != NO_PORT)
        snprintf(port, sizeof(port), ":%d", event.port);
    event.lasted = (usec_t)MAX(o->moment->now - finding->since, 0);
    report_event(o, event, "Check %s on %s%s has no finding any more, after %s.", finding->check,
                 event.device ? event.device : "the node", port, DURATION_TEXT(event.lasted));
}

static void follow_finding(const struct observation *o, const struct finding *finding)
{
    struct buffer *list = &o->observer->seen.findings;
    const struct seen_finding now = describe(o, finding);

    EACH_SEEN(before, *list, finding)
    {
        if (!is_same(before, &now))
            continue;
        before->stands = true;
        if (finding->standing == STANDING_PENDING)
            return;
        if (now.is_critical != before->is_critical || (before->is_silenced && !now.is_silenced))
            report_raised(o, &now, finding);
        o->observer->has_learnt |= now.is_silenced != before->is_silenced;
        *before = now;
        return;
    }
    if (finding->standing != STANDING_PENDING && buffer_add(list, &now, sizeof(now)))
        report_raised(o, &now, finding);
}

void observe_findings(const struct observation *o)
{
    const struct findings *findings = &o->health->results.findings;
    struct buffer *list = &o->observer->seen.findings;
    bool is_whole = o->health->facts.is_complete && !findings->is_incomplete && !o->health->history_is_unread;
    size_t kept = 0;

    EACH_SEEN(finding, *list, finding)
    finding->stands = !is_whole;
    FOREACH_N (finding, findings->items, findings->count)
        if (finding->standing <= STANDING_PENDING || finding->standing == STANDING_SILENCED)
            follow_finding(o, finding);
    EACH_SEEN(finding, *list, finding)
    if (finding->stands)
        BUFFER_ITEMS(list, struct seen_finding)[kept++] = *finding;
    else
        report_resolved(o, finding);
    list->size = kept * sizeof(struct seen_finding);
}
