#include "daemon/web/status/lists.h"

#include "daemon/health/report/summary.h"
#include "daemon/web/status/html.h"
#include "lib/util/times.h"

/* The rest are folded away, so that what follows stays within reach. */
#define ITEMS_IN_VIEW 8

struct list {
    const char *id, *title;
    size_t count, shown;
};

static void begin_item(struct buffer *out, struct list *list)
{
    if (list->shown == 0)
        html_add(out, "<h2>$</h2><div class=card id=$><ul>\n", list->title, list->id);
    if (list->shown++ == ITEMS_IN_VIEW)
        html_add(out, "</ul><details id=more-$><summary id=open-$>$ more</summary><ul>\n", list->id, list->id,
                 count_phrase((double)(list->count - ITEMS_IN_VIEW)).text);
    buffer_add_text(out, "<li>");
}

static void end_item(struct buffer *out, const struct list *list)
{
    buffer_add_text(out, "</span></li>\n");
    if (list->shown == list->count)
        buffer_add_text(out, list->count > ITEMS_IN_VIEW ? "</ul></details></div>\n" : "</ul></div>\n");
}

static bool is_fault(const struct finding *finding)
{
    return finding->standing <= STANDING_PENDING || finding->standing == STANDING_SILENCED;
}

void add_findings(struct buffer *out, const struct health *health)
{
    const struct findings *findings = &health->results.findings;
    struct list list = {"findings", "Findings"};

    FOREACH_N (finding, findings->items, findings->count)
        list.count += is_fault(finding);
    FOREACH_N (finding, findings->items, findings->count) {
        if (!is_fault(finding))
            continue;
        begin_item(out, &list);
        if (finding->standing == STANDING_RAISED)
            html_add_status(out, finding->severity);
        else if (finding->standing == STANDING_PENDING)
            html_add_pending(out);
        else
            html_add_quiet(out, "Silenced");
        html_add(out, "<b>$", finding->check->name);
        if (finding->since)
            html_add(out, "<small>since $</small>", DATE_TEXT(finding->since));
        html_add(out, "</b><span>$", finding->message);
        if (finding->reason)
            html_add(out, "<small>Reason: $</small>", finding->reason);
        if (finding->until)
            html_add(out, "<small>Until $</small>", DATE_TEXT(finding->until));
        end_item(out, &list);
    }
}

void add_events(struct buffer *out, const struct recent_events *events)
{
    struct list list = {"events", "Recent events", recent_count(events)};

    for (size_t i = 0; i < list.count; i++) {
        const struct event *event = recent_event(events, i);

        begin_item(out, &list);
        if (event->severity == STATUS_HEALTHY)
            html_add_quiet(out, "Info");
        else
            html_add_status(out, event->severity);
        html_add(out, "<b>$<small>$</small></b><span>$", event_kind_names[event->kind], DATE_TEXT(event->time),
                 event->message);
        end_item(out, &list);
    }
}

void add_obstacles(struct buffer *out, const struct health *health)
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
