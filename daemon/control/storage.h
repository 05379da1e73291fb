/* Keeps the daemon's history in its file. Only loading it at the start waits for the disk. */
#pragma once

#include "daemon/health/once.h"
#include "daemon/poll/background.h"

struct storage {
    struct health *health;
    /* Hears how each save went; and, with `loaded`, that a history which could not be read has been. */
    void (*listen)(int result, bool loaded, void *data);
    void *listener_data;

    struct state state;
    bool is_recording;
    uint64_t saves_begun;
    usec_t tried_at; /* monotonic */

    /* All below is the worker's while that is under way. */
    struct background background;
    bool is_reading, set_aside;
    struct buffer text;
    int result;
};

/* The caller has set the first three members. `directory` may be NULL. Call storage_done() even after a failure. */
int storage_open(struct storage *storage, sd_event *event, const char *directory, const struct host *host);

/* Starts a save if one is due, or with `at_once` whatever has changed. Does nothing while one is under way. */
void storage_save(struct storage *storage, bool at_once);

/* Saves, within a second. */
void storage_flush(struct storage *storage);

/* False if it is stuck on the disk. */
bool storage_done(struct storage *storage);
