/* What the files of totals hold behind their checksum. */
#include "lib/metrics/totals.h"
#include "tests/fuzz/fuzz.h"

static bool is_present(UNUSED const struct device_identity *device, UNUSED const void *data)
{
    return false;
}

/* Whatever was loaded, a counter then follows its readings. */
static void require_usable(void)
{
    CLEANUP(totals_detach) struct totals totals = {0};
    struct counter counter = {0};

    totals_attach(&totals, &(struct device_identity){""}, is_present, NULL);
    for (total_key key = 1; key < 20; key++) {
        totals_get(&totals, key, &counter, 1);
        uint64_t total = counter_update(&counter, 5, 32);
        totals_put(&totals, key, &counter, 1);
        totals_get(&totals, key, &counter, 1);
        REQUIRE(counter_update(&counter, 7, 32) == total + 2);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(buffer_done) struct buffer saved = {0};
    CLEANUP(buffer_done) struct buffer again = {0};
    int r = totals_decode(data, size);

    totals_encode(&saved);
    REQUIRE(saved.size <= (r < 0 ? 0 : size));
    REQUIRE(totals_decode(saved.data, saved.size) == 0);
    totals_encode(&again);
    REQUIRE(again.size == saved.size);
    require_usable();
    return totals_decode(NULL, 0);
}
