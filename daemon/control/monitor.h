/* The daemon's health checks, with their history, events and configuration. */
#pragma once

#include "daemon/control/control.h"
#include "daemon/events/store.h"
#include "daemon/health/health.h"
#include "daemon/poll/job.h"

struct monitor;

struct monitor_setup {
    struct plan *plan;                         /* whose intervals it keeps in step with the configuration */
    const char *config_file, *state_directory; /* either may be NULL */
    /* Hears of each new verdict, which replaces the last. */
    void (*listen)(const struct health *health, void *data);
    void *listener_data;
};

/* Takes over `config`, which it replaces on a reload. */
int monitor_new(sd_event *event, const struct monitor_setup *setup, struct config *config, struct monitor **ret);

/* Saves the history. False if that is stuck on the disk; the caller must then leave by _exit(). */
bool monitor_free(struct monitor *monitor);

/* `view` must stay valid until the next call. */
void monitor_publish(struct monitor *monitor, const struct view *view);

/* Reads the configuration file again, and tells systemd when it starts and ends. */
void monitor_reload(struct monitor *monitor);

const struct event_store *monitor_events(const struct monitor *monitor);

/* Answers with the lines of the events that may not be in their file yet, as `unsaved`. */
void monitor_serve_events(struct monitor *monitor, struct call call);

/* Answers with the verdict on the argument `target`, or on the node. */
void monitor_serve_check(struct monitor *monitor, struct call call, json_object *arguments);

/* Makes the edit of that name, and answers once it is saved. */
void monitor_serve_edit(struct monitor *monitor, struct call call, const char *name, json_object *arguments);
/* Drops the edits that await their answers. Call it before their control is freed. */
void monitor_drop_calls(struct monitor *monitor);
