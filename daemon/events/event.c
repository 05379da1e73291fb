#include "daemon/events/event.h"

#include "daemon/health/saved.h"
#include "lib/util/real.h"
#include "lib/util/text.h"

/* Seconds, far beyond any clock. */
#define LATEST_TIME 1e11

const char *const event_kind_names[EVENT_KINDS] = {
    [EVENT_LINK_DOWN] = "link_down",
    [EVENT_LINK_UP] = "link_up",
    [EVENT_LINK_CHANGED] = "link_changed",
    [EVENT_ERRORS] = "errors",
    [EVENT_DEVICE_ADDED] = "device_added",
    [EVENT_DEVICE_REMOVED] = "device_removed",
    [EVENT_DEVICE_CHANGED] = "device_changed",
    [EVENT_FIRMWARE] = "firmware",
    [EVENT_DRIVER] = "driver",
    [EVENT_KERNEL] = "kernel",
    [EVENT_FINDING] = "finding",
    [EVENT_RESOLVED] = "resolved",
    [EVENT_CLEARED] = "cleared",
    [EVENT_RETIRED] = "retired",
    [EVENT_SILENCED] = "silenced",
    [EVENT_STARTED] = "started",
    [EVENT_STOPPED] = "stopped",
};

#define AT(member) offsetof(struct event, member)

const struct event_text event_texts[EVENT_TEXTS] = {
    {"device", AT(device)}, {"pci_address", AT(pci_address)},
    {"check", AT(check)},   {"what", AT(what)},
    {"from", AT(from)},     {"to", AT(to)},
    {"reason", AT(reason)}, {"message", AT(message)},
};

static const struct {
    const char *key;
    size_t offset;
} times[] = {{"time", AT(time)}, {"after", AT(after)}, {"until", AT(until)}, {"seconds", AT(lasted)}};

#define MEMBER(type, event, row) (*(type *)(void *)((char *)(event) + (row)->offset))
#define CONST_MEMBER(type, event, row) (*(type const *)(const void *)((const char *)(event) + (row)->offset))

const char *event_text(const struct event *event, const struct event_text *member)
{
    return CONST_MEMBER(const char *, event, member);
}

static size_t size_of(const char *text)
{
    return text ? strlen(text) + 1 : 0;
}

static const char *pack(char **end, const char *text)
{
    const char *start = *end;

    if (!text)
        return NULL;
    *end = stpcpy(*end, text) + 1;
    return start;
}

struct event *event_copy(const struct event *event)
{
    size_t size = sizeof(*event) + event->counter_count * sizeof(struct rise) + event->job_count * sizeof(char *);

    FOREACH (member, event_texts)
        size += size_of(event_text(event, member));
    FOREACH_N (rise, event->counters, event->counter_count)
        size += size_of(rise->name);
    FOREACH_N (job, event->jobs, event->job_count)
        size += size_of(*job);

    struct event *copy = malloc(size);
    if (!copy)
        return NULL;

    struct rise *rises = (struct rise *)(copy + 1);
    const char **jobs = (const char **)(rises + event->counter_count);
    char *end = (char *)(jobs + event->job_count);

    *copy = *event;
    copy->counters = rises;
    copy->jobs = jobs;
    FOREACH (member, event_texts)
        MEMBER(const char *, copy, member) = pack(&end, event_text(event, member));
    FOREACH_N (rise, event->counters, event->counter_count)
        *rises++ = (struct rise){pack(&end, rise->name), rise->count};
    FOREACH_N (job, event->jobs, event->job_count)
        *jobs++ = pack(&end, *job);
    return copy;
}

int event_encode(const struct event *event, struct buffer *out)
{
    CLEANUP(json_release) json_object *root = json_object_new_object();
    struct json_writer w = {0};

    json_add(&w, root, "id", json_object_new_int64((int64_t)event->id));
    FOREACH (row, times) {
        usec_t milliseconds = CONST_MEMBER(usec_t, event, row) / MILLISECOND;

        json_add_number(&w, root, row->key, milliseconds > 0 || row == times ? (double)milliseconds / 1000 : NAN);
    }
    json_add_text(&w, root, "kind", event_kind_names[event->kind]);
    json_add_text(&w, root, "severity", event->severity == STATUS_HEALTHY ? NULL : status_name(event->severity));
    json_add_number(&w, root, "port", event->port == NO_PORT ? NAN : (double)event->port);
    FOREACH (member, event_texts)
        json_add_text(&w, root, member->key, event_text(event, member));

    json_object *list = event->counter_count > 0 ? json_add(&w, root, "counters", json_object_new_object()) : NULL;
    FOREACH_N (rise, event->counters, event->counter_count)
        json_add_number(&w, list, rise->name, rise->count);
    list = event->job_count > 0 ? json_add(&w, root, "jobs", json_object_new_array()) : NULL;
    FOREACH_N (job, event->jobs, event->job_count)
        json_add_text(&w, list, NULL, *job);

    const char *line = w.failed ? NULL : json_object_to_json_string_ext(root, JSON_C_TO_STRING_NOSLASHESCAPE);
    if (!line)
        return -ENOMEM;
    buffer_printf(out, "%s\n", line);
    return out->failed ? -ENOMEM : 0;
}

static bool is_sound(const char *text)
{
    return saved_text_is_sound(text, LONGEST_EVENT_LINE);
}

static bool decode_plain_members(json_object *root, struct event *event)
{
    const char *kind = json_text(root, "kind"), *severity = json_text(root, "severity");
    int64_t id = json_object_get_int64(json_member(root, "id", json_type_int));
    double port = json_number(root, "port");

    FOREACH (row, times) {
        double seconds = json_number(root, row->key);

        if (isnan(seconds) ? row == times : seconds < 0 || seconds > LATEST_TIME)
            return false;
        MEMBER(usec_t, event, row) = isnan(seconds) ? 0 : (usec_t)nearest(seconds * 1000) * MILLISECOND;
    }
    FOREACH (member, event_texts) {
        MEMBER(const char *, event, member) = json_text(root, member->key);
        if (!is_sound(event_text(event, member)))
            return false;
    }
    while (kind && event->kind < EVENT_KINDS && !equal(kind, event_kind_names[event->kind]))
        event->kind++;
    event->id = (uint64_t)id;
    event->severity = severity ? status_from_name(severity) : STATUS_HEALTHY;
    event->port = port >= 0 && port <= MAX_PORT ? (int)port : NO_PORT;
    return kind && event->kind < EVENT_KINDS && id > 0 && event->message && event->severity != STATUS_UNKNOWN;
}

struct event *event_decode(const char *line, size_t size)
{
    CLEANUP(json_release) json_object *root = size < LONGEST_EVENT_LINE ? json_parse(line, size) : NULL;
    json_object *counters = json_member(root, "counters", json_type_object);
    struct rise rises[MOST_RISES];
    const char *jobs[MOST_JOBS];
    struct event event = {.counters = rises, .jobs = jobs, .job_count = json_count(root, "jobs")};

    if (!root || !decode_plain_members(root, &event) || event.job_count > MOST_JOBS)
        return NULL;
    for (size_t i = 0; i < event.job_count; i++)
        if (!(jobs[i] = json_object_get_string(json_item(root, "jobs", i))) || !is_sound(jobs[i]))
            return NULL;
    if (!counters)
        return event_copy(&event);

    struct json_object_iterator item = json_object_iter_begin(counters), end = json_object_iter_end(counters);
    for (; !json_object_iter_equal(&item, &end); json_object_iter_next(&item)) {
        const char *name = json_object_iter_peek_name(&item);
        double count = json_number(counters, name);

        if (event.counter_count == MOST_RISES || !is_sound(name) || !(count > 0 && count <= 0x1p80))
            return NULL;
        rises[event.counter_count++] = (struct rise){name, count};
    }
    return event_copy(&event);
}

bool events_share_subject(const struct event *a, const struct event *b)
{
    return a->port == b->port && equal(a->device ? a->device : "", b->device ? b->device : "");
}
