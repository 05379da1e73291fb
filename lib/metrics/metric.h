/* The metric model: families, their samples, and the immutable blocks in which samples travel. */
#pragma once

#include "lib/util/buffer.h"
#include "lib/util/clock.h"
#include "lib/util/target.h"

#define MAX_LABELS 12

/* A FACT is for the health checks and the commands alone: it is never exported, and has no help. */
enum metric_type { COUNTER, GAUGE, FACT };

/* Which of the labels `device` and `port` come before a family's own. */
enum metric_subject { PER_NODE, PER_DEVICE, PER_PORT };

/* Families are compared by address, so each name has exactly one, and it outlives every sample. */
struct family {
    enum metric_subject subject;
    enum metric_type type;
    const char *name, *help;
    const char *labels[MAX_LABELS + 1];
};

static inline bool family_is_among(const struct family *family, const struct family *table, size_t count)
{
    return (uintptr_t)family - (uintptr_t)table < count * sizeof(*table);
}

/* Label values, in the family's order. One that is NULL, or missing at the end, is left out of the series. */
#define LABELS(...) ((const char *const[MAX_LABELS]){__VA_ARGS__})

struct value {
    bool is_real;
    union {
        uint64_t count;
        double real;
    };
};

#define COUNT(number) ((struct value){.count = (number)})
#define REAL(number) ((struct value){.is_real = true, .real = (number)})

static inline double value_as_real(struct value value)
{
    return value.is_real ? value.real : (double)value.count;
}

struct sample {
    const struct family *family;
    struct value value;
    uint32_t device, labels; /* offsets into the block's text */
    int port;
    int key;        /* what its labels say, as the number or enum that the collector had; otherwise 0 */
    usec_t read_at; /* monotonic */
};

/* How the poll that made a block went. */
struct outcome {
    usec_t duration;
    usec_t succeeded_at; /* wall clock, of this poll or an earlier one; 0 if none has */
    usec_t expires_at;   /* monotonic: when a successor is overdue */
    uint64_t errors;     /* readings lost, in this poll and all before */
    bool failed;         /* nothing that was asked for could be read */
    bool lost;           /* something could not be read, so a missing sample proves nothing */
    bool is_unsound;     /* we were short of descriptors or memory, so even the samples that it has may be wrong */
    usec_t read_at;      /* monotonic: when its oldest reading was made, even one that gave no sample */
};

/* One allocation, released with free(). All its text is printable UTF-8. */
struct block {
    struct outcome outcome;
    const char *problem; /* the first error, for the log; "" if none */
    const char *text;
    size_t count;
    struct sample samples[];
};

/* NULL where the sample has none. */
const char *sample_device(const struct block *block, const struct sample *sample);
const char *sample_label(const struct block *block, const struct sample *sample, const char *label);
void sample_labels(const struct block *block, const struct sample *sample, const char *values[MAX_LABELS]);

/* Gathers samples for a block. Zeroed, it is ready. */
struct builder {
    struct buffer samples, text;
    uint32_t device;
    /* Given to the samples that follow. */
    bool labels_are_clean; /* they come from other samples, and not from a device */
    int port, key;
    usec_t read_at;
};

/* Whom the samples that follow are about. */
void builder_set_device(struct builder *builder, const char *device);
/* `labels` may be NULL. A value that is not finite is unknown, and dropped. */
void builder_add(struct builder *builder, const struct family *family, struct value value, const char *const *labels);
/* Takes over a sample, with its time, from an earlier block about the same device. */
void builder_copy(struct builder *builder, const struct block *block, const struct sample *sample);
/* Returns the block, or NULL without memory, and empties the builder for the next. */
struct block *builder_seal(struct builder *builder, const char *problem);
void builder_done(struct builder *builder);
