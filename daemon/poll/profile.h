/* --metrics.profile: which series are shown. It changes nothing of what is read, or of the verdict. */
#pragma once

#include "lib/metrics/exposition.h"

/* NULL shows all. */
extern sample_filter *metrics_profile;

/* A flag's parser, which sets that. */
const char *parse_metrics_profile(const char *text, void *target);
