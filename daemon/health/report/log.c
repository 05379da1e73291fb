#include "daemon/health/report/log.h"

#include <stdio.h>

#include "lib/util/log.h"

/* Its title comes first, so that strcmp orders it. */
struct entry {
    char title[120];
    enum status severity;
    bool continues;
};

static int by_title(const void *a, const void *b)
{
    return strcmp(a, b);
}

static struct entry entry_for(const struct finding *finding)
{
    struct entry entry = {.severity = finding->severity};
    char port[16] = "";

    if (finding->port != NO_PORT)
        snprintf(port, sizeof(port), ":%d", finding->port);
    snprintf(entry.title, sizeof(entry.title), "%s on %.80s%s", finding->check->name,
             finding->device ? finding->device : "the node", port);
    return entry;
}

void finding_log_update(struct finding_log *log, const struct health *health)
{
    struct entry *old = BUFFER_ITEMS(&log->entries, struct entry);
    size_t old_count = BUFFER_COUNT(&log->entries, struct entry);
    struct buffer entries = {0};

    FOREACH_N (finding, health->results.findings.items, health->verdict.raised_count) {
        const struct entry entry = entry_for(finding);
        struct entry *before = old_count ? bsearch(&entry, old, old_count, sizeof(*old), by_title) : NULL;

        if (before)
            before->continues = true;
        if (!before || before->severity != entry.severity)
            log_warning("check %s is %s: %s", finding->check->name,
                        entry.severity == STATUS_CRITICAL ? "critical" : "at warning", finding->message);
        buffer_add(&entries, &entry, sizeof(entry));
    }
    FOREACH_N (entry, old, old_count)
        if (!entry->continues)
            log_info("check %s has no finding any more", entry->title);
    if (entries.size > 0)
        qsort(entries.data, BUFFER_COUNT(&entries, struct entry), sizeof(struct entry), by_title);
    finding_log_done(log);
    log->entries = entries;
}

void finding_log_done(struct finding_log *log)
{
    buffer_done(&log->entries);
}
