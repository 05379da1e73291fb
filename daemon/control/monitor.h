/* The daemon's health checks, with their history and configuration. A worker does what touches the disk. */
#pragma once

#include <systemd/sd-event.h>

#include "daemon/health/health.h"
#include "daemon/poll/job.h"

struct monitor;

/* Hears of each new verdict, which replaces the last. */
typedef void verdict_listener(const struct health *health, void *data);

/* Takes over `config`, which it replaces on a reload, and keeps the plan's intervals in step with it. */
int monitor_new(sd_event *event, struct plan *plan, struct config *config, verdict_listener *listen, void *data,
                struct monitor **ret);

/* Saves the history. False if that is stuck on the disk; the caller must then leave by _exit(). */
bool monitor_free(struct monitor *monitor);

/* `view` must stay valid until the next call. */
void monitor_publish(struct monitor *monitor, const struct view *view);

/* Reads the configuration file again, and tells systemd when it starts and ends. */
void monitor_reload(struct monitor *monitor);

/* As history_forget(). */
int monitor_clear(struct monitor *monitor, const char *target);
