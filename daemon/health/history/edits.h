/* What an operator can do to the history: `clear`, `retire` and `silence`. */
#pragma once

#include "daemon/health/history/history.h"

enum edit_kind { EDIT_CLEAR, EDIT_RETIRE, EDIT_SILENCE, EDIT_KINDS };

/* The commands' names. */
extern const char *const edit_names[EDIT_KINDS];

/* Text is NULL where it is not given. */
struct edit {
    enum edit_kind kind;
    const char *target; /* DEVICE[:PORT] */
    const char *check, *reason;
    usec_t duration;   /* of a silence; 0 ends it */
    bool is_unwatched; /* no daemon runs, so the counters may hold events from before the repair */
};

/* As a request's arguments. The edit's text is the object's. NULL without memory. */
json_object *edit_to_json(const struct edit *edit);
struct edit edit_from_json(enum edit_kind kind, json_object *arguments);

/* Appends lines that say what was done. On failure nothing is changed, and the one line says why. */
int history_edit(struct history *history, const struct edit *edit, const struct moment *moment, struct buffer *report);

/* Splits DEVICE[:PORT] in place, as split_port() does, except that a GUID stays whole. */
int split_target(char *target);

/* By its name, PCI address or GUID, or a pattern. A name that has passed to another device means that one. */
bool record_is_named(const struct history *history, const struct device_record *record, const char *pattern);

/* Whether any record has that device, and that port unless it is NO_PORT. */
bool history_knows(const struct history *history, const char *device, int port);

#define UNKNOWN_TARGET "Nothing is known of '%s'; give a name or PCI address as 'hca_exporter check' shows it."
