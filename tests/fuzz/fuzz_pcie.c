/* Link speeds, and the tables in which AER counts come. */
#include "lib/node/pcie.h"
#include "lib/util/table.h"
#include "tests/fuzz/fuzz.h"

#define TOTAL "TOTAL_ERR_COR"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = as_text(data, size);
    CLEANUP(buffer_done) struct buffer table = {0};
    double lane_rate = pcie_parse_speed(text);
    uint64_t count = 0;

    REQUIRE(lane_rate == 0 || (lane_rate >= 250e6 && lane_rate <= 8e9 && strstr(text, " GT/s")));
    if (strstr(text, TOTAL)) {
        REQUIRE(table_find_number(text, TOTAL, &count) == 0 || count == 0);
        return 0;
    }
    /* No other line can pass for the total, or hide it. */
    REQUIRE(table_find_number(text, TOTAL, &count) < 0);
    buffer_printf(&table, "%s\n" TOTAL " %zu\n%s", text, size, text);
    REQUIRE(table_find_number(buffer_text(&table), TOTAL, &count) == 0 && count == size);
    return 0;
}
