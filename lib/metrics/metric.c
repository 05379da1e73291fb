#include "lib/metrics/metric.h"

#include <math.h>

#include "lib/util/text.h"

/* Label values lie one after another, each terminated. Clean text has no control character, so one can mark. */
static const char absent[] = "\1";

const char *sample_device(const struct block *block, const struct sample *sample)
{
    return sample->family->subject == PER_NODE ? NULL : block->text + sample->device;
}

void sample_labels(const struct block *block, const struct sample *sample, const char *values[MAX_LABELS])
{
    const char *text = block->text + sample->labels;

    for (size_t i = 0; sample->family->labels[i]; i++) {
        values[i] = *text == *absent ? NULL : text;
        text += strlen(text) + 1;
    }
}

const char *sample_label(const struct block *block, const struct sample *sample, const char *label)
{
    const char *values[MAX_LABELS] = {0};

    sample_labels(block, sample, values);
    for (size_t i = 0; sample->family->labels[i]; i++)
        if (equal(sample->family->labels[i], label))
            return values[i];
    return NULL;
}

static uint32_t add_string(struct builder *builder, const char *text, bool is_raw_label)
{
    uint32_t offset = (uint32_t)builder->text.size;

    (is_raw_label ? text_add_label : text_add_clean)(&builder->text, text);
    buffer_add(&builder->text, "", 1);
    return offset;
}

void builder_set_device(struct builder *builder, const char *device)
{
    builder->device = add_string(builder, device, !builder->labels_are_clean);
}

void builder_add(struct builder *builder, const struct family *family, struct value value, const char *const *labels)
{
    const struct sample sample = {
        .family = family,
        .value = value,
        .device = builder->device,
        .labels = (uint32_t)builder->text.size,
        .port = family->subject == PER_PORT ? builder->port : NO_PORT,
        .key = builder->key,
        .read_at = builder->read_at,
    };

    if (value.is_real && !isfinite(value.real))
        return;
    for (size_t i = 0; family->labels[i]; i++)
        if (labels && labels[i])
            add_string(builder, labels[i], !builder->labels_are_clean);
        else
            buffer_add(&builder->text, absent, sizeof(absent));
    buffer_add(&builder->samples, &sample, sizeof(sample));
}

void builder_copy(struct builder *builder, const struct block *block, const struct sample *sample)
{
    const char *labels = block->text + sample->labels, *end = labels;
    struct sample copy = *sample;

    for (size_t i = 0; sample->family->labels[i]; i++)
        end += strlen(end) + 1;
    copy.device = builder->device;
    copy.labels = (uint32_t)builder->text.size;
    buffer_add(&builder->text, labels, (size_t)(end - labels));
    buffer_add(&builder->samples, &copy, sizeof(copy));
}

struct block *builder_seal(struct builder *builder, const char *problem)
{
    uint32_t problem_offset = add_string(builder, problem, false);
    struct block *block = NULL;

    if (!builder->samples.failed && !builder->text.failed)
        block = malloc(sizeof(*block) + builder->samples.size + builder->text.size);
    if (block) {
        char *text = (char *)block->samples + builder->samples.size;

        *block = (struct block){
            .problem = text + problem_offset,
            .text = text,
            .count = BUFFER_COUNT(&builder->samples, struct sample),
        };
        if (block->count > 0)
            memcpy(block->samples, builder->samples.data, builder->samples.size);
        memcpy(text, builder->text.data, builder->text.size);
    }
    builder->samples.size = builder->text.size = builder->device = 0;
    builder->samples.failed = builder->text.failed = false;
    return block;
}

void builder_done(struct builder *builder)
{
    buffer_done(&builder->samples);
    buffer_done(&builder->text);
}
