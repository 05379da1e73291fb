/* The verdict of a single poll. */
#pragma once

#include "daemon/health/health.h"
#include "daemon/health/history/state.h"

/* Makes the checks with the saved history, if there is any, and saves nothing. */
void health_evaluate_once(struct health *health, const struct view *view, const char *directory);

/* Tells the verdict how loading the history went. */
void health_note_load(struct health *health, const struct state *state, int result);
