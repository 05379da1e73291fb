/* The flags that every command takes, and the plan that follows from them. */
#pragma once

#include "daemon/health/config.h"
#include "daemon/poll/job.h"

#define DEFAULT_STATE_DIRECTORY "/var/lib/hca_exporter"
#define DEFAULT_RUNTIME_DIRECTORY "/run/hca_exporter"

extern const struct flag general_flags[];

/* A --collector.NAME switch for each collector. */
const struct flag *collector_switches(void);

/* Call after the flags are parsed. Logs its own errors. */
int settings_make_plan(struct host *host, struct plan *plan);

/* NULL if there is none. */
const char *settings_config_file(void);
/* Loads it, or the defaults, and applies it. Logs its own errors. Call config_done() either way. */
int settings_load_config(struct plan *plan, struct config *config);

/* For the history and for the socket. A recording gets NULL, and never the machine's own, unless one is set. */
const char *settings_state_directory(const struct host *host);
const char *settings_runtime_directory(const struct host *host);
/* Whether the command line names it. */
bool settings_name_state_directory(void);
