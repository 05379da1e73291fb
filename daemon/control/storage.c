#include "daemon/control/storage.h"

#include <stdio.h>

#include "daemon/health/history/json.h"
#include "lib/util/log.h"

#define RETRY_INTERVAL MINUTE
/* The unit gives the daemon 2 s to stop. */
#define FLUSH_TIMEOUT SECOND

/* The longest that each may go unsaved. Even a steady node's file then tells how long a daemon was stopped. */
static const usec_t delays[] = {[SAVE_NOTHING] = HOUR, [SAVE_SOON] = MINUTE, [SAVE_NOW] = 0};

static void run(void *data)
{
    struct storage *storage = data;

    if (storage->is_reading) {
        storage->result = state_read(&storage->state, &storage->text);
        return;
    }
    storage->result = state_lock(&storage->state, true);
    if (storage->result == 0 && storage->set_aside && (storage->result = state_set_aside(&storage->state)) == 0)
        storage->set_aside = false;
    if (storage->result == 0)
        storage->result = state_write(&storage->state, &storage->text);
}

/* What was learnt while the file could not be read gives way to it. Counters tell what happened meanwhile. */
static int take_file(struct storage *storage, int read_result)
{
    struct health *health = storage->health;
    struct history loaded = {0};
    bool was_unread = health->history_is_unread;
    int r = state_decode(&storage->state, read_result, &storage->text, &loaded);

    buffer_done(&storage->text);
    health_note_load(health, &storage->state, r);
    if (r < 0 && !(was_unread && health->history_is_unread))
        log_warning("%s", health->notes[NOTE_HISTORY_LOAD]);
    if (was_unread && health->history_is_unread)
        return r;
    storage->set_aside = state_is_refused(r);
    history_done(&health->history);
    health->history = loaded;

    /* A recording has no boot to finish, so only its own uptime can put it in a grace period. */
    const struct moment moment = state_now(&storage->state);
    health_begin(health, &moment, !storage->is_recording);
    return r;
}

static void note_save(struct storage *storage, int r)
{
    char *note = storage->health->notes[NOTE_HISTORY_SAVE];
    bool failed_before = *note;

    *note = '\0';
    if (r == 0) {
        if (failed_before)
            log_info("saving the history recovered");
        return;
    }
    snprintf(note, SENTENCE_SIZE, "The history cannot be saved in %s (%s), so a restart forgets it.",
             storage->state.directory, r == -EWOULDBLOCK ? "another hca_exporter uses it" : error_text(r));
    if (!failed_before)
        log_warning("%s", note);
    history_changed(&storage->health->history, SAVE_NOW);
}

static void finish(void *data)
{
    struct storage *storage = data;
    bool loaded = false;
    int r = storage->result;

    if (storage->is_reading) {
        r = take_file(storage, r);
        loaded = !storage->health->history_is_unread;
    } else {
        buffer_done(&storage->text);
        note_save(storage, r);
    }
    storage->listen(r, loaded, storage->listener_data);
}

void storage_save(struct storage *storage, bool at_once)
{
    struct health *health = storage->health;
    const struct moment moment = state_now(&storage->state);
    usec_t delay = *health->notes[NOTE_HISTORY_SAVE] ? RETRY_INTERVAL : delays[health->history.unsaved];

    if (storage->background.under_way || !storage->state.directory)
        return;
    /* A file that could not be read may hold findings, so it is tried again and never overwritten. */
    storage->is_reading = health->history_is_unread;
    if (!storage->is_reading) {
        if (!at_once && storage->tried_at != 0 && monotonic_now() < storage->tried_at + delay)
            return;
        if (history_encode(&health->history, &moment, &storage->text) < 0) {
            buffer_done(&storage->text);
            return;
        }
        health->history.unsaved = SAVE_NOTHING;
        storage->tried_at = monotonic_now();
    }
    storage->saves_begun++;
    background_start(&storage->background);
}

int storage_open(struct storage *storage, sd_event *event, const char *directory, const struct host *host)
{
    state_init(&storage->state, directory, host);
    storage->is_recording = !host->live;
    storage->background = (struct background){.run = run, .finish = finish, .data = storage};
    /* At once, so that `clear` cannot change the file behind our back. A failure shows at the first save. */
    if (directory)
        (void)state_lock(&storage->state, true);
    (void)take_file(storage, state_read(&storage->state, &storage->text));
    return background_attach(&storage->background, event);
}

/* Even if nothing changed: the wall clock may have been set since, and the next boot measures ages by it. */
void storage_flush(struct storage *storage)
{
    usec_t deadline = monotonic_now() + FLUSH_TIMEOUT;

    if (!background_await(&storage->background, deadline))
        return;
    storage_save(storage, true);
    (void)background_await(&storage->background, deadline);
}

bool storage_done(struct storage *storage)
{
    /* A stuck thread can keep the process alive for minutes, and a successor needs the lock. */
    if (!storage->background.work.busy)
        state_done(&storage->state);
    if (!background_done(&storage->background))
        return false;
    buffer_done(&storage->text);
    return true;
}
