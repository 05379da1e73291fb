#include "daemon/control/monitor.h"

#include <inttypes.h>
#include <stdio.h>
#include <systemd/sd-daemon.h>

#include "daemon/control/storage.h"
#include "daemon/health/history/edits.h"
#include "daemon/health/report/json.h"
#include "lib/util/log.h"

#define MOST_WAITING_EDITS 256

/* It is made only after a save has shown that it can be kept, and answered after one that holds it. */
struct waiting_edit {
    struct call call;
    enum edit_kind kind;
    json_object *arguments;
    uint64_t save; /* the one that it waits for */
    bool is_made;
    struct buffer report;
};

struct monitor {
    struct monitor_setup setup;
    struct health health;
    struct config config;
    struct storage storage;
    struct event_store events;
    const struct view *view;
    struct buffer verdict; /* as JSON; empty until it is asked for */
    struct buffer edits;

    struct background reload;
    struct config reloaded; /* the worker's while that is under way */
    int reload_result;
    bool reload_wanted;
};

/* The history's lock covers the events too. While a save is under way it is the worker's. */
static void follow_lock(struct monitor *monitor)
{
    monitor->events.may_write = monitor->storage.state.lock >= 0;
}

static void evaluate(struct monitor *monitor)
{
    const struct moment moment = state_now(&monitor->storage.state);

    if (!monitor->view)
        return;
    buffer_done(&monitor->verdict);
    health_evaluate(&monitor->health, monitor->view, &moment);
    event_store_look(&monitor->events, &monitor->health);
    monitor->setup.listen(&monitor->health, monitor->setup.listener_data);
}

void monitor_publish(struct monitor *monitor, const struct view *view)
{
    monitor->view = view;
    evaluate(monitor);
    storage_save(&monitor->storage, false);
}

void monitor_serve_check(struct monitor *monitor, struct call call, json_object *arguments)
{
    CLEANUP(buffer_done) struct buffer own = {0};
    const char *target = json_text(arguments, "target");
    struct buffer *text = target ? &own : &monitor->verdict;

    if (text->size == 0 && health_render_json(&monitor->health, target, text) < 0)
        buffer_done(text);
    call_answer(call, text);
}

const struct event_store *monitor_events(const struct monitor *monitor)
{
    return &monitor->events;
}

void monitor_serve_events(struct monitor *monitor, struct call call)
{
    CLEANUP(json_release) json_object *answer = json_object_new_object();
    CLEANUP(buffer_done) struct buffer lines = {0};
    CLEANUP(buffer_done) struct buffer text = {0};
    struct json_writer writer = {event_store_encode_unsaved(&monitor->events, &lines) < 0};

    json_add(&writer, answer, "unsaved", json_object_new_string(buffer_text(&lines)));
    if (json_write(&writer, answer, &text) < 0)
        text.size = 0;
    call_answer(call, &text);
}

static void add_remaining_faults(const struct monitor *monitor, const char *target, struct buffer *report)
{
    const struct findings *findings = &monitor->health.results.findings;
    AUTO_FREE char *device = target ? strdup(target) : NULL;
    const struct scope scope = {&monitor->health.history, device, device ? split_target(device) : NO_PORT};

    FOREACH_N (finding, findings->items, findings->count)
        if (finding->standing <= STANDING_PENDING && scope_has_finding(&scope, finding))
            buffer_printf(report, "Still a fault: %s\n", finding->message);
}

static int make_edit(struct monitor *monitor, struct waiting_edit *waiting)
{
    const struct moment moment = state_now(&monitor->storage.state);
    const struct edit edit = edit_from_json(waiting->kind, waiting->arguments);
    int r = history_edit(&monitor->health.history, &edit, &moment, &waiting->report);

    if (r < 0)
        return r;
    event_store_note_edit(&monitor->events, &edit, buffer_text(&waiting->report));
    evaluate(monitor);
    add_remaining_faults(monitor, edit.target, &waiting->report);
    waiting->is_made = true;
    return 0;
}

static void waiting_edit_done(struct waiting_edit *waiting)
{
    json_object_put(waiting->arguments);
    buffer_done(&waiting->report);
}

/* Takes the result of the save that it waited for. Returns whether it now waits for another. */
static bool advance_edit(struct monitor *monitor, struct waiting_edit *waiting, int r)
{
    const struct health *health = &monitor->health;

    if (r < 0) {
        buffer_printf(&waiting->report, "%s%s\n", waiting->is_made ? "" : "Nothing was changed. ",
                      health->notes[health->history_is_unread ? NOTE_HISTORY_LOAD : NOTE_HISTORY_SAVE]);
    } else if (!waiting->is_made && (r = make_edit(monitor, waiting)) == 0 && monitor->storage.state.directory) {
        waiting->save = monitor->storage.saves_begun + 1;
        return true;
    }
    call_answer_result(waiting->call, r, buffer_text(&waiting->report));
    waiting_edit_done(waiting);
    return false;
}

static void on_stored(int result, bool loaded, void *data)
{
    struct monitor *monitor = data;
    struct waiting_edit *edits = BUFFER_ITEMS(&monitor->edits, struct waiting_edit);
    size_t kept = 0;

    follow_lock(monitor);
    if (loaded)
        evaluate(monitor);
    FOREACH_N (waiting, edits, BUFFER_COUNT(&monitor->edits, struct waiting_edit))
        if (loaded || waiting->save > monitor->storage.saves_begun || advance_edit(monitor, waiting, result))
            edits[kept++] = *waiting;
    monitor->edits.size = kept * sizeof(*edits);
    if (kept > 0 || !monitor->health.history_is_unread)
        storage_save(&monitor->storage, kept > 0);
}

void monitor_serve_edit(struct monitor *monitor, struct call call, const char *name, json_object *arguments)
{
    struct waiting_edit waiting = {call, EDIT_CLEAR, json_object_get(arguments), monitor->storage.saves_begun + 1};

    while (!equal(edit_names[waiting.kind], name))
        waiting.kind++;
    if (!monitor->storage.state.directory) {
        advance_edit(monitor, &waiting, 0);
    } else if (BUFFER_COUNT(&monitor->edits, struct waiting_edit) < MOST_WAITING_EDITS &&
               buffer_add(&monitor->edits, &waiting, sizeof(waiting))) {
        storage_save(&monitor->storage, true);
    } else {
        call_answer_result(call, -EBUSY, "Nothing was changed. The history's disk does not answer.\n");
        waiting_edit_done(&waiting);
    }
}

void monitor_drop_calls(struct monitor *monitor)
{
    if (!monitor)
        return;
    FOREACH_N (waiting, BUFFER_ITEMS(&monitor->edits, struct waiting_edit),
               BUFFER_COUNT(&monitor->edits, struct waiting_edit))
        waiting_edit_done(waiting);
    buffer_done(&monitor->edits);
}

void monitor_reload(struct monitor *monitor)
{
    /* The file may have changed again since the reload in hand read it. */
    monitor->reload_wanted = monitor->reload.under_way;
    if (monitor->reload.under_way)
        return;
    /* Before the first verdict systemd still awaits the start, which a reload must not end. */
    if (monitor->view)
        sd_notifyf(false, "RELOADING=1\nMONOTONIC_USEC=%" PRIu64, monotonic_now());
    background_start(&monitor->reload);
}

static void run_reload(void *data)
{
    struct monitor *monitor = data;

    monitor->reload_result = config_load(&monitor->reloaded, monitor->setup.config_file);
}

static void finish_reload(void *data)
{
    struct monitor *monitor = data;
    char *note = monitor->health.notes[NOTE_CONFIG];

    *note = '\0';
    if (monitor->reload_result < 0) {
        snprintf(note, SENTENCE_SIZE, "The earlier configuration stays in use: %s", monitor->reloaded.document.error);
        log_error("%s", note);
    } else {
        struct config old = monitor->config;

        monitor->config = monitor->reloaded;
        monitor->reloaded = old;
        memcpy(monitor->setup.plan->collector_intervals, monitor->config.intervals, sizeof(old.intervals));
    }
    /* The old verdict points into the old configuration. */
    evaluate(monitor);
    config_done(&monitor->reloaded);
    if (monitor->reload_result == 0 && monitor->setup.config_file)
        log_info("reloaded %s", monitor->setup.config_file);
    if (monitor->view)
        sd_notify(false, "READY=1");
    if (monitor->reload_wanted)
        monitor_reload(monitor);
}

int monitor_new(sd_event *event, const struct monitor_setup *setup, struct config *config, struct monitor **ret)
{
    struct monitor *monitor = calloc(1, sizeof(*monitor));

    if (!monitor)
        return -ENOMEM;
    monitor->setup = *setup;
    monitor->config = *config;
    *config = (struct config){0};
    monitor->health = (struct health){.config = &monitor->config, .has_config_file = setup->config_file};
    monitor->storage = (struct storage){&monitor->health, on_stored, monitor};
    monitor->reload = (struct background){.run = run_reload, .finish = finish_reload, .data = monitor};

    int r = storage_open(&monitor->storage, event, setup->state_directory, setup->plan->host);
    if (r >= 0)
        r = event_store_open(&monitor->events, event, &monitor->storage.state);
    if (r < 0 || (r = background_attach(&monitor->reload, event)) < 0) {
        monitor_free(monitor);
        return r;
    }
    follow_lock(monitor);
    *ret = monitor;
    return 0;
}

bool monitor_free(struct monitor *monitor)
{
    if (!monitor)
        return true;
    /* Whoever listened has gone. */
    if (TAKE(monitor->view)) {
        event_store_stop(&monitor->events);
        storage_flush(&monitor->storage);
    }

    bool has_ended = event_store_done(&monitor->events);
    has_ended &= storage_done(&monitor->storage);
    if (!background_done(&monitor->reload) || !has_ended)
        return false;
    health_done(&monitor->health);
    config_done(&monitor->config);
    config_done(&monitor->reloaded);
    buffer_done(&monitor->verdict);
    free(monitor);
    return true;
}
