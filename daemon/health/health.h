/* The one verdict on the node, and its reasons. It does no input or output, and reads no clock. */
#pragma once

#include "daemon/health/history/history.h"

enum standing {
    STANDING_RAISED,
    STANDING_PENDING, /* a fault that has not yet outlasted the hold time or the grace period */
    STANDING_SILENCED,
};

struct finding {
    enum check_id check;
    enum status severity;
    enum standing standing;
    const char *device; /* NULL for the node */
    int port;           /* NO_PORT for a device or the node */
    char *message;      /* whole sentences: what was seen, what was expected and what to try */
    const char *reason; /* of its silence, as the configuration has it; may be NULL */
    size_t order;
};

/* Something wrong with the exporter's own set-up, which leaves the verdict alone. */
enum note { NOTE_CONFIG, NOTE_HISTORY_LOAD, NOTE_HISTORY_SAVE, NOTE_COUNT };

#define SENTENCE_SIZE 640

/* Zeroed, with `config` set, it is ready. The results are valid until the next evaluation. */
struct health {
    const struct config *config;
    struct history history;
    bool single_poll; /* there is no waiting out a hold time */
    bool has_config_file;
    bool had_findings;                     /* in the evaluation before this one */
    char notes[NOTE_COUNT][SENTENCE_SIZE]; /* each empty if all is well; not cleaned */

    /* The results. All text is printable UTF-8. */
    enum status status;        /* the worst finding; without one, unknown if there is a doubt */
    char doubt[SENTENCE_SIZE]; /* why a fault may have gone unseen; empty if none can have */
    struct facts facts;        /* of the devices that are there */
    struct finding *findings;  /* the raised ones first, worst first; then the pending and the silenced */
    size_t finding_count, raised_count;
    struct view view; /* the one given, with the verdict's own samples added */

    /* For daemon/health/ alone. */
    instant now;
    usec_t elapsed; /* since the last evaluation */
    const char *obstacles[CHECK_COUNT];
    struct buffer finding_storage;
    struct builder builder;
    struct block *samples;
};

/*
 * Call once before the first evaluation, after loading the history. A node is taken to be booting, and given a whole
 * grace period from now, if it is young and has not been watched in this boot.
 */
void health_begin(struct health *health, instant now, const char *boot_id);

/* Brings the history up to date and makes every check. Without memory, the status is unknown. */
void health_evaluate(struct health *health, const struct view *view, instant now);
void health_done(struct health *health);

/* Appends one line: the worst finding, the doubt, or how many ports are active. */
void health_summarize(const struct health *health, struct buffer *out);

/* Why the check could not be made everywhere that it applies; NULL if it could. */
const char *health_obstacle(const struct health *health, enum check_id check);

/* Appends what /health answers. docs/checks.md describes it. */
int health_render_json(const struct health *health, struct buffer *out);
