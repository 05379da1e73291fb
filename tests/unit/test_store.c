/* Most telling under ThreadSanitizer. */
#include <pthread.h>

#include "lib/metrics/exposition.h"
#include "lib/metrics/store.h"
#include "tests/unit/suite.h"

#define WRITERS 4
#define BLOCKS 20000
#define SAMPLES 5

static const struct family serial = {PER_NODE, GAUGE, "serial", "The number of the block."};

static void *write_blocks(void *slot)
{
    CLEANUP(builder_done) struct builder builder = {0};

    for (uint64_t number = 1; number <= BLOCKS; number++) {
        for (int i = 0; i < SAMPLES; i++)
            builder_add(&builder, &serial, COUNT(number), NULL);
        slot_put(slot, builder_seal(&builder, ""));
    }
    return NULL;
}

START_TEST(a_reader_sees_whole_blocks_in_order_and_always_the_last)
{
    static struct slot slots[WRITERS];
    pthread_t threads[WRITERS];
    uint64_t seen[WRITERS] = {0};

    for (int i = 0; i < WRITERS; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, write_blocks, &slots[i]), 0);
    for (int finished = 0, i = 0; finished < WRITERS; i = (i + 1) % WRITERS) {
        AUTO_FREE struct block *block = slot_take(&slots[i]);
        CLEANUP(buffer_done) struct buffer text = {0};

        if (!block)
            continue;
        uint64_t number = block->samples[0].value.count;
        if (number <= seen[i] || block->count != SAMPLES || block->samples[SAMPLES - 1].value.count != number ||
            exposition_render(&text, (const struct block *[]){block}, 1) < 0)
            ck_abort_msg("block %ju is torn or late", (uintmax_t)number);
        seen[i] = number;
        finished += number == BLOCKS;
    }
    for (int i = 0; i < WRITERS; i++) {
        pthread_join(threads[i], NULL);
        ck_assert_ptr_null(slot_take(&slots[i]));
    }
}

SUITE("store", a_reader_sees_whole_blocks_in_order_and_always_the_last)
