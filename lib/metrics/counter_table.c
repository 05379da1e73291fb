#include "lib/metrics/counter_table.h"

#include <errno.h>

#define FIRST_CAPACITY 8

/* A change here needs a new TOTALS_VERSION. */
struct stored_counter {
    uint64_t key, total, reading, step;
    uint32_t tag;
    uint16_t started, reloaded;
};

/* The key's row, or the free one where it would go. The capacity is a power of two. */
static struct counter_row *probe(const struct counter_table *table, uint64_t key)
{
    size_t place = (size_t)(key * UINT64_C(0x9e3779b97f4a7c15) >> 32);

    for (;; place++) {
        struct counter_row *row = &table->rows[place & (table->capacity - 1)];

        if (row->key == key || row->key == 0)
            return row;
    }
}

struct counter *counter_table_find(const struct counter_table *table, uint64_t key)
{
    struct counter_row *row = table->count > 0 ? probe(table, key) : NULL;

    return row && row->key ? &row->counter : NULL;
}

static bool make_room(struct counter_table *table, size_t count)
{
    struct counter_table larger = {.count = table->count, .capacity = MAX(table->capacity, FIRST_CAPACITY)};

    while (count > larger.capacity / 4 * 3)
        larger.capacity *= 2;
    if (larger.capacity == table->capacity)
        return true;
    if (!(larger.rows = calloc(larger.capacity, sizeof(*larger.rows))))
        return false;
    FOREACH_N (row, table->rows, table->capacity)
        if (row->key)
            *probe(&larger, row->key) = *row;
    free(table->rows);
    *table = larger;
    return true;
}

struct counter *counter_table_add(struct counter_table *table, uint64_t key)
{
    struct counter *known = counter_table_find(table, key);

    if (known || key == 0 || table->count >= MAX_TABLE_COUNTERS || !make_room(table, table->count + 1))
        return known;

    struct counter_row *row = probe(table, key);
    row->key = key;
    table->count++;
    return &row->counter;
}

void counter_table_done(struct counter_table *table)
{
    free(table->rows);
    *table = (struct counter_table){0};
}

bool decode_bytes(struct undecoded *input, void *ret, size_t size)
{
    if (input->size < size)
        return false;
    memcpy(ret, input->data, size);
    input->data += size;
    input->size -= size;
    return true;
}

void counter_table_encode(const struct counter_table *table, struct buffer *out)
{
    buffer_add(out, &(uint32_t){(uint32_t)table->count}, sizeof(uint32_t));
    FOREACH_N (row, table->rows, table->capacity) {
        const struct counter *counter = &row->counter;
        const struct stored_counter stored = {row->key,     counter->total,   counter->reading, counter->step,
                                              counter->tag, counter->started, counter->reloaded};

        if (row->key)
            buffer_add(out, &stored, sizeof(stored));
    }
}

int counter_table_decode(struct counter_table *table, struct undecoded *input)
{
    struct stored_counter stored;
    uint32_t count;

    if (!decode_bytes(input, &count, sizeof(count)) || count > MIN(MAX_TABLE_COUNTERS, input->size / sizeof(stored)))
        return -EBADMSG;
    /* All at once: the rows come in the order of their places, and would pile up in a table that is still small. */
    if (!make_room(table, count))
        return -ENOMEM;
    while (count-- > 0 && decode_bytes(input, &stored, sizeof(stored))) {
        struct counter *counter = counter_table_add(table, stored.key);

        if (!counter)
            return -EBADMSG;
        *counter =
            (struct counter){stored.total, stored.reading, stored.step, stored.tag, stored.started, stored.reloaded};
    }
    return 0;
}
