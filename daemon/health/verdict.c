#include "daemon/health/verdict.h"

#include "daemon/health/history/edits.h"

void findings_add(struct findings *findings, struct finding finding)
{
    bool is_whole = finding.message || finding.standing == STANDING_NOT_MADE;

    finding.order = BUFFER_COUNT(&findings->storage, struct finding);
    if (is_whole && buffer_add(&findings->storage, &finding, sizeof(finding)))
        return;
    free(finding.message);
    findings->is_incomplete = true;
}

static int by_standing_and_severity(const void *a, const void *b)
{
    const struct finding *first = a, *second = b;

    if (first->standing != second->standing)
        return first->standing < second->standing ? -1 : 1;
    if (first->severity != second->severity)
        return first->severity > second->severity ? -1 : 1;
    return first->order < second->order ? -1 : 1;
}

void findings_sort(struct findings *findings)
{
    findings->items = BUFFER_ITEMS(&findings->storage, struct finding);
    findings->count = BUFFER_COUNT(&findings->storage, struct finding);
    if (findings->count > 1)
        qsort(findings->items, findings->count, sizeof(*findings->items), by_standing_and_severity);
}

void findings_done(struct findings *findings)
{
    FOREACH_N (finding, BUFFER_ITEMS(&findings->storage, struct finding),
               BUFFER_COUNT(&findings->storage, struct finding))
        free(finding->message);
    buffer_done(&findings->storage);
    *findings = (struct findings){0};
}

bool scope_has(const struct scope *scope, const struct device_record *record, int port)
{
    return !scope->device || (record_is_named(scope->history, record, scope->device) &&
                              (scope->port == NO_PORT || port == NO_PORT || port == scope->port));
}

bool scope_has_finding(const struct scope *scope, const struct finding *finding)
{
    const struct check *check = finding->check;

    if (finding->record)
        return scope_has(scope, finding->record, finding->port);
    return !scope->device || !check || !(check->judge_device || check->judge_port);
}

struct verdict verdict_of(const struct findings *findings, const struct scope *scope)
{
    static char no_memory[] = "Out of memory.";
    static const struct finding incomplete = {STANDING_DOUBT, .cause = CAUSE_ERROR, .message = no_memory};
    struct verdict verdict = {.doubt = findings->is_incomplete ? &incomplete : NULL};

    FOREACH_N (finding, findings->items, findings->count) {
        if (finding->standing > STANDING_DOUBT || !scope_has_finding(scope, finding))
            continue;
        if (finding->standing == STANDING_RAISED && verdict.raised_count++ == 0)
            verdict.worst = finding;
        if (finding->standing != STANDING_RAISED && !verdict.doubt)
            verdict.doubt = finding;
    }
    if (verdict.worst)
        verdict.status = verdict.worst->severity;
    else if (verdict.doubt)
        verdict.status = STATUS_UNKNOWN;
    return verdict;
}

void verdict_add_doubt(const struct verdict *verdict, struct buffer *out)
{
    if (verdict->doubt)
        buffer_printf(out, "%s%s", verdict->doubt->standing == STANDING_PENDING ? "Too early to tell: " : "",
                      verdict->doubt->message);
}
