/* Prometheus text format 0.0.4. */
#pragma once

#include "lib/metrics/metric.h"

#define EXPOSITION_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* Appends the blocks' samples: families in order of name, and each family's samples in the order given. */
int exposition_render(struct buffer *out, const struct block *const *blocks, size_t count);
