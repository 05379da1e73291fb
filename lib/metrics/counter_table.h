/* Counters by key, and the form in which they are stored. */
#pragma once

#include "lib/metrics/counter.h"
#include "lib/util/buffer.h"

/* More than a device can export, and a bound for one whose labels keep changing. */
#define MAX_TABLE_COUNTERS (1 << 18)

/* Zeroed, it is empty. Keys are hashes. */
struct counter_table {
    struct counter_row {
        uint64_t key; /* 0 in a free row */
        struct counter counter;
    } * rows;
    size_t count, capacity;
};

/* NULL if there is none. Valid until the next addition. */
struct counter *counter_table_find(const struct counter_table *table, uint64_t key);
/* Adds a zeroed one if there is none. NULL if there is no room. */
struct counter *counter_table_add(struct counter_table *table, uint64_t key);
void counter_table_done(struct counter_table *table);

/* Stored bytes that have yet to be decoded. */
struct undecoded {
    const char *data;
    size_t size;
};

/* False if there are too few. */
bool decode_bytes(struct undecoded *input, void *ret, size_t size);

void counter_table_encode(const struct counter_table *table, struct buffer *out);
/* Fills an empty table. -EBADMSG or -ENOMEM. */
int counter_table_decode(struct counter_table *table, struct undecoded *input);
