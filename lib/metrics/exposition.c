#include "lib/metrics/exposition.h"

#include <errno.h>
#include <stdio.h>

#include "lib/util/real.h"

#define NUMBER_SIZE 32

/* Part of a buffer. */
struct span {
    uint32_t start, length;
};

/* A sample, chained to the next of its family. */
struct line {
    const struct block *block;
    const struct sample *sample;
    struct line *next;
    struct span subject; /* {device="mlx5_0",port="1" */
};

struct group {
    const struct family *family;
    struct line *first, *last;
};

/* An open-addressed table of groups, keyed by the family's address and never more than half full. */
struct groups {
    struct group *slots;
    size_t capacity, count;
};

static struct group *find_slot(const struct groups *groups, const struct family *family)
{
    size_t i = (size_t)((uintptr_t)family * UINT64_C(0x9e3779b97f4a7c15) >> 40);

    for (;; i++) {
        struct group *slot = &groups->slots[i & (groups->capacity - 1)];

        if (!slot->family || slot->family == family)
            return slot;
    }
}

static int grow(struct groups *groups)
{
    struct groups larger = {.capacity = MAX(groups->capacity * 2, 512), .count = groups->count};

    larger.slots = calloc(larger.capacity, sizeof(*larger.slots));
    if (!larger.slots)
        return -ENOMEM;
    FOREACH_N (group, groups->slots, groups->capacity)
        if (group->family)
            *find_slot(&larger, group->family) = *group;
    free(groups->slots);
    *groups = larger;
    return 0;
}

static int add_line(struct groups *groups, struct line *line)
{
    if (groups->count * 2 >= groups->capacity && grow(groups) < 0)
        return -ENOMEM;

    struct group *group = find_slot(groups, line->sample->family);
    if (group->family) {
        group->last->next = line;
        group->last = line;
    } else {
        *group = (struct group){line->sample->family, line, line};
        groups->count++;
    }
    return 0;
}

static int compare_groups(const void *a, const void *b)
{
    return strcmp(((const struct group *)a)->family->name, ((const struct group *)b)->family->name);
}

/* Turns the table into a sorted array of groups->count entries. */
static void sort_groups(struct groups *groups)
{
    size_t count = 0;

    FOREACH_N (group, groups->slots, groups->capacity)
        if (group->family)
            groups->slots[count++] = *group;
    if (count > 1)
        qsort(groups->slots, count, sizeof(*groups->slots), compare_groups);
}

/* The put_ functions write into reserved room and return their end. printf would be most of a render's cost. */
static char *put_digits(char *at, uint64_t number, size_t at_least)
{
    char digits[2 * NUMBER_SIZE] = "", *end = digits + NUMBER_SIZE, *start = end;

    for (; number > 0 || start > end - at_least; number /= 10)
        *--start = (char)('0' + number % 10);
    memcpy(at, start, NUMBER_SIZE); /* A fixed size needs no call. */
    return at + (end - start);
}

static char *put_real(char *at, double number)
{
    const double exact_limit = 0x1p53, million = 1e6;
    double size = fabs(number), millionths = nearest(size * million);

    if (number < 0)
        *at++ = '-';
    if (size < exact_limit && size == whole_part(size))
        return put_digits(at, (uint64_t)size, 1);
    if (millionths < exact_limit && millionths / million == size) {
        at = put_digits(at, (uint64_t)millionths / 1000000, 1);
        *at++ = '.';
        at = put_digits(at, (uint64_t)millionths % 1000000, 6);
        while (at[-1] == '0')
            at--;
        return at;
    }
    int length = snprintf(at, NUMBER_SIZE, "%.15g", size);
    if (strtod(at, NULL) != size)
        length = snprintf(at, NUMBER_SIZE, "%.17g", size);
    return at + length;
}

/* Clean text has no line feed, which leaves two characters to escape. */
static void add_label(struct buffer *out, char separator, const char *name, const char *value)
{
    size_t name_length = strlen(name), length = strlen(value);
    char *at = buffer_reserve(out, name_length + 2 * length + sizeof(",=''"));

    if (!at)
        return;
    *at++ = separator;
    at = mempcpy(mempcpy(at, name, name_length), "=\"", 2);
    if (!memchr(value, '"', length) && !memchr(value, '\\', length))
        at = mempcpy(at, value, length);
    else
        for (; *value; *at++ = *value++)
            if (*value == '"' || *value == '\\')
                *at++ = '\\';
    *at++ = '"';
    out->size = (size_t)(at - out->data);
}

/* Written once for each run of samples that share it, and then copied. */
static struct span find_subject(struct buffer *subjects, const struct line *line, const struct line *before)
{
    const struct sample *sample = line->sample;
    uint32_t start = (uint32_t)subjects->size;

    if (sample->family->subject == PER_NODE)
        return (struct span){0};
    if (before && before->subject.length > 0 && before->sample->device == sample->device &&
        before->sample->port == sample->port)
        return before->subject;
    add_label(subjects, '{', "device", sample_device(line->block, sample));
    if (sample->port != NO_PORT) {
        char number[NUMBER_SIZE];

        *put_digits(number, (uint64_t)sample->port, 1) = '\0';
        add_label(subjects, ',', "port", number);
    }
    return (struct span){start, (uint32_t)subjects->size - start};
}

static void render_line(struct buffer *out, const struct line *line, size_t name_length, const char *subjects)
{
    const struct sample *sample = line->sample;
    const struct family *family = sample->family;
    bool has_labels = line->subject.length > 0;
    const char *values[MAX_LABELS];

    buffer_add(out, family->name, name_length);
    if (has_labels)
        buffer_add(out, subjects + line->subject.start, line->subject.length);
    if (family->labels[0])
        sample_labels(line->block, sample, values);
    for (size_t i = 0; family->labels[i]; i++)
        if (values[i]) {
            add_label(out, has_labels ? ',' : '{', family->labels[i], values[i]);
            has_labels = true;
        }

    char *at = buffer_reserve(out, sizeof("} -.\n") + NUMBER_SIZE + NUMBER_SIZE);
    if (!at)
        return;
    if (has_labels)
        *at++ = '}';
    *at++ = ' ';
    at = sample->value.is_real ? put_real(at, sample->value.real) : put_digits(at, sample->value.count, 1);
    *at++ = '\n';
    out->size = (size_t)(at - out->data);
}

static void render_group(struct buffer *out, const struct group *group, const char *subjects)
{
    const struct family *family = group->family;
    size_t name_length = strlen(family->name);

    buffer_add_text(out, "# HELP ");
    buffer_add(out, family->name, name_length);
    buffer_add_text(out, " ");
    buffer_add_text(out, family->help);
    buffer_add_text(out, "\n# TYPE ");
    buffer_add(out, family->name, name_length);
    buffer_add_text(out, family->type == COUNTER ? " counter\n" : " gauge\n");
    for (const struct line *line = group->first; line; line = line->next)
        render_line(out, line, name_length, subjects);
}

int exposition_render_some(struct buffer *out, const struct block *const *blocks, size_t count, sample_filter *keep)
{
    CLEANUP(buffer_done) struct buffer subjects = {0};
    struct groups groups = {0};
    size_t total = 0;
    int r = 0;

    FOREACH_N (block, blocks, count)
        total += (*block)->count;
    AUTO_FREE struct line *lines = reallocarray(NULL, total + 1, sizeof(*lines));
    if (!lines)
        return -ENOMEM;

    struct line *line = lines;
    FOREACH_N (block, blocks, count)
        FOREACH_N (sample, (*block)->samples, (*block)->count) {
            if (r < 0 || sample->family->type == FACT || (keep && !keep(*block, sample)))
                continue;
            *line = (struct line){*block, sample};
            line->subject = find_subject(&subjects, line, line > lines && line[-1].block == *block ? line - 1 : NULL);
            r = add_line(&groups, line++);
        }
    sort_groups(&groups);
    FOREACH_N (group, groups.slots, groups.count)
        render_group(out, group, subjects.data);
    free(groups.slots);
    return out->failed || subjects.failed ? -ENOMEM : r;
}

int exposition_render(struct buffer *out, const struct block *const *blocks, size_t count)
{
    return exposition_render_some(out, blocks, count, NULL);
}
