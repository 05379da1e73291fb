#include "daemon/events/store.h"

#include <sys/stat.h>

#include "daemon/events/journal.h"
#include "daemon/events/query.h"
#include "lib/util/file.h"
#include "lib/util/log.h"

#define MOST_RECENT 64
/* Enough for one poll of a large node, and for some hours of a disk that is full. */
#define MOST_UNSAVED 1024
#define RETRY_INTERVAL (10 * SECOND)
#define STOP_TIMEOUT SECOND

static int seen_path(const struct event_store *store, char path[static PATH_MAX])
{
    return snprintf(path, PATH_MAX, "%s/" SEEN_FILE, store->state->directory) < PATH_MAX ? 0 : -ENAMETOOLONG;
}

/* The events go first: a crash between the two then repeats an event, and loses none. */
static void run_save(void *data)
{
    struct event_store *store = data;
    char path[PATH_MAX];
    int r = store->lines.size > 0 ? event_file_append(store->state->directory, &store->lines, true) : 0;

    store->has_appended = r == 0;
    if (r == 0 && (r = seen_path(store, path)) == 0) {
        if (!store->has_tidied)
            remove_unfinished(path);
        store->has_tidied = true;
        r = replace_file(path, store->seen_text.data, store->seen_text.size, 0644);
    }
    store->result = r;
}

/* The longest that things may go unsaved. Even a steady node's file then tells roughly when a daemon was killed. */
static usec_t longest_delay(const struct event_store *store)
{
    if (store->is_failing)
        return RETRY_INTERVAL;
    if (store->has_news || store->observer.has_learnt)
        return 0;
    return recent_count(&store->unsaved) > 0 ? MINUTE : HOUR;
}

static void save(struct event_store *store, bool at_once)
{
    if (store->background.under_way || !store->may_write || !store->state->directory ||
        (!at_once && monotonic_now() < store->tried_at + longest_delay(store)))
        return;

    const struct moment moment = state_now(store->state);
    store->lines = store->seen_text = (struct buffer){0};
    if (recent_encode(&store->unsaved, &store->lines) < 0 ||
        seen_encode(&store->observer.seen, &moment, &store->seen_text) < 0) {
        buffer_done(&store->lines);
        buffer_done(&store->seen_text);
        return;
    }
    store->saving = store->unsaved;
    store->unsaved.items = (struct buffer){0};
    store->has_news = store->observer.has_learnt = false;
    store->tried_at = monotonic_now();
    background_start(&store->background);
}

/* Those that came meanwhile may be later versions of the ones that were not saved. */
static void take_back(struct event_store *store)
{
    struct recent_events newer = store->unsaved;

    for (size_t i = recent_count(&newer); i-- > 0;)
        recent_put(&store->saving, recent_event(&newer, i));
    store->unsaved = store->saving;
    store->saving = newer;
}

static void finish_save(void *data)
{
    struct event_store *store = data;

    if (!store->has_appended)
        take_back(store);
    recent_done(&store->saving);
    buffer_done(&store->lines);
    buffer_done(&store->seen_text);
    if (store->result < 0 && !store->is_failing)
        log_warning("events cannot be saved in %s (%s); the latest are kept in memory meanwhile",
                    store->state->directory, error_text(store->result));
    else if (store->result == 0 && store->is_failing)
        log_info("saving the events recovered");
    store->is_failing = store->result < 0;
    save(store, false);
}

static void on_event(const struct event *event, bool is_news, void *data)
{
    struct event_store *store = data;

    if (is_news)
        log_event(event);
    store->has_news |= is_news;
    recent_put(&store->recent, event);
    recent_put(&store->unsaved, event);
}

static bool remember(const struct event *event, void *data)
{
    recent_put(data, event);
    return false;
}

static void load(struct event_store *store, const struct moment *moment)
{
    CLEANUP(event_reader_done) struct event_reader reader = {0};
    CLEANUP(buffer_done) struct buffer text = {0};
    char path[PATH_MAX];
    struct stat status;

    /* Trouble with this file is reported by the first save. */
    if (event_reader_open(&reader, store->state->directory, NULL) == 0)
        (void)event_reader_scan(&reader, remember, &store->recent);
    if (seen_path(store, path) < 0 || stat(path, &status) < 0)
        return;

    int r = S_ISREG(status.st_mode) ? read_file(path, &text, LARGEST_SEEN_FILE) : -EBADMSG;
    if (r < 0 || (r = seen_decode(&store->observer.seen, moment, text.data, text.size)) < 0)
        log_warning("%s is not used (%s), so changes since the last run are not recorded", path, event_error_text(r));
}

int event_store_open(struct event_store *store, sd_event *event, const struct state *state)
{
    const struct moment moment = state_now(state);

    *store = (struct event_store){
        .observer = {on_event, store},
        .recent = {MOST_RECENT},
        .unsaved = {MOST_UNSAVED},
        .state = state,
        .background = {.run = run_save, .finish = finish_save, .data = store},
    };
    if (state->directory)
        load(store, &moment);
    return background_attach(&store->background, event);
}

void event_store_look(struct event_store *store, const struct health *health)
{
    /* Not sooner, or a daemon that fails to start would seem to have run. */
    if (!store->has_started)
        observer_start(&store->observer, &health->moment, VERSION);
    store->has_started = true;
    observer_look(&store->observer, health);
    save(store, false);
}

void event_store_note_edit(struct event_store *store, const struct edit *edit, const char *report)
{
    const struct moment moment = state_now(store->state);

    observer_note_edit(&store->observer, &moment, edit, report);
    save(store, false);
}

int event_store_encode_unsaved(const struct event_store *store, struct buffer *out)
{
    int r = recent_encode(&store->saving, out);

    return r < 0 ? r : recent_encode(&store->unsaved, out);
}

void event_store_stop(struct event_store *store)
{
    const struct moment moment = state_now(store->state);

    store->stop_deadline = monotonic_now() + STOP_TIMEOUT;
    observer_stop(&store->observer, &moment);
    save(store, true);
}

bool event_store_done(struct event_store *store)
{
    (void)background_await(&store->background, store->stop_deadline);
    if (!background_done(&store->background))
        return false;
    seen_done(&store->observer.seen);
    recent_done(&store->recent);
    recent_done(&store->unsaved);
    recent_done(&store->saving);
    buffer_done(&store->lines);
    buffer_done(&store->seen_text);
    return true;
}

struct lone_edit {
    struct buffer line;
    bool is_live;
};

static void on_lone_edit(const struct event *event, UNUSED bool is_news, void *data)
{
    struct lone_edit *edit = data;

    (void)event_encode(event, &edit->line);
    if (edit->is_live)
        (void)journal_send(event);
}

void record_edit_without_daemon(const struct state *state, const struct edit *edit, const char *report, bool is_live)
{
    const struct moment moment = state_now(state);
    struct lone_edit lone = {.is_live = is_live};

    observer_note_edit(&(struct observer){on_lone_edit, &lone}, &moment, edit, report);

    int r = lone.line.failed ? -ENOMEM : event_file_append(state->directory, &lone.line, false);
    if (r < 0 && r != -ENOENT)
        log_warning("the change is made, but is not among the events: %s", event_error_text(r));
    buffer_done(&lone.line);
}
