/* The one verdict on the node, and its reasons. It does no input or output, and reads no clock. */
#pragma once

#include "daemon/health/judging.h"

/* Something wrong with the exporter's own set-up. */
enum note { NOTE_CONFIG, NOTE_HISTORY_LOAD, NOTE_HISTORY_SAVE, NOTE_COUNT };

#define SENTENCE_SIZE 1024

/* Zeroed, with `config` set, it is ready. The results are valid until the next evaluation. */
struct health {
    const struct config *config;
    struct history history;
    bool single_poll; /* there is no waiting out a hold time */
    bool has_config_file;
    bool history_is_unread;                /* its file is there, and cannot be read just now */
    char notes[NOTE_COUNT][SENTENCE_SIZE]; /* each empty if all is well; not cleaned */

    /* The results. */
    struct moment moment;
    struct verdict verdict;
    struct results results;
    struct facts facts; /* of the devices that are there */
    struct view view;   /* the one given, with the verdict's own samples added */
    struct block *samples;
};

/*
 * Call after loading the history, before the next evaluation. A node that is young, and has not been watched in this
 * boot, gets a whole grace period from now if `awaits_daemon`, and otherwise one from its boot.
 */
void health_begin(struct health *health, const struct moment *moment, bool awaits_daemon);

/* Brings the history up to date and makes every check. Without memory, the status is unknown. */
void health_evaluate(struct health *health, const struct view *view, const struct moment *moment);
void health_done(struct health *health);
