/* Prometheus text format 0.0.4. */
#pragma once

#include "lib/metrics/metric.h"

#define EXPOSITION_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* Appends the blocks' samples: families in order of name, and each family's samples in the order given. */
int exposition_render(struct buffer *out, const struct block *const *blocks, size_t count);

/* The same for the samples that `keep` is true of. NULL keeps all. */
typedef bool sample_filter(const struct block *block, const struct sample *sample);
int exposition_render_some(struct buffer *out, const struct block *const *blocks, size_t count, sample_filter *keep);
