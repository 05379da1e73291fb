/* Whatever the kernel log holds, only printable lines about RDMA functions come out, and none is counted twice. */
#include "lib/node/kernel_totals.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/made_up_sysfs.h"

static void follow(const struct kernel_log *log, struct kernel_totals *totals)
{
    struct kernel_news news;

    kernel_log_news(log, &totals->cursor, &news);
    FOREACH_N (message, news.messages, news.length) {
        REQUIRE(equal(message->address, ADAPTER) || equal(message->address, OTHER_ADAPTER));
        REQUIRE(message->kind < KERNEL_MESSAGE_KINDS && message->count > 0);
        for (const char *at = message->text; *at; at++)
            REQUIRE(*at >= ' ' && *at <= '~');
    }
    REQUIRE(kernel_totals_take(totals, &news) >= 0);
}

/* The input is records, each ended by a bar. It also stands for a reply of the umad program's. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static bool has_sysfs;
    CLEANUP(kernel_totals_done) struct kernel_totals totals = {0};
    CLEANUP(kernel_log_done) struct kernel_log log = {0};
    struct kernel_news news = {0};
    uint64_t records = 0, counted = 0;

    if (!has_sysfs)
        make_sysfs();
    has_sysfs = true;

    for (size_t at = 0; at < size; records++) {
        AUTO_FREE char *record = as_text(data + at, size - at);

        record[strcspn(record, "|")] = '\0';
        at += strlen(record) + 1;
        follow(&log, &totals);
        kernel_log_take(&log, &made_up_sysfs, record, records);
    }
    follow(&log, &totals);
    FOREACH_N (total, BUFFER_ITEMS(&totals.totals, uint64_t), BUFFER_COUNT(&totals.totals, uint64_t))
        counted += *total;
    REQUIRE(counted <= records);

    memcpy(&news, data, MIN(size, sizeof(news)));
    REQUIRE(kernel_totals_take(&totals, &news) <= 1);
    return 0;
}
