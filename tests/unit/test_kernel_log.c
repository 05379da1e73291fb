#include <errno.h>

#include "lib/node/kernel_totals.h"
#include "tests/unit/made_up_sysfs.h"
#include "tests/unit/suite.h"

#define MLX5(words) "mlx5_core " ADAPTER ": some_function:123:(pid 45): " words
#define CRASH MLX5("Fatal error 5 detected")

static char *record_of(uint64_t sequence, usec_t time, const char *address, const char *message)
{
    static char record[1024];

    snprintf(record, sizeof(record), "3,%ju,%ju,-;%s\n SUBSYSTEM=pci\n DEVICE=+pci:%s\n", (uintmax_t)sequence,
             (uintmax_t)time, message, address);
    return record;
}

START_TEST(each_drivers_line_gives_its_kind_and_only_the_drivers_words)
{
    static const struct {
        const char *message;
        enum kernel_message_kind kind;
        const char *text;
    } cases[] = {
        {CRASH, KERNEL_FIRMWARE_CRASH, "Fatal error 5 detected"},
        {MLX5("Driver is in error state. Unloading"), KERNEL_RECOVERY_FAILED, "Driver is in error state. Unloading"},
        {MLX5("Health issue observed, firmware internal error, severity(3) ERROR:"), KERNEL_SYNDROME,
         "Health issue observed, firmware internal error"},
        {MLX5("Health issue observed, HW fatal error\\x0a, severity(3) ERROR:"), KERNEL_SYNDROME,
         "Health issue observed, HW fatal error"},
        {MLX5("MAD_IFC(0x50d) timeout. Will cause a leak of a command resource"), KERNEL_COMMAND_TIMEOUT,
         "MAD_IFC(0x50d) timeout. Will cause a leak of a command resource"},
        {MLX5("cmd[3]: NOP(0x80d) Async, timeout. Will cause a leak of a command resource"), KERNEL_COMMAND_TIMEOUT,
         "cmd[3]: NOP(0x80d) Async, timeout. Will cause a leak of a command resource"},
        {MLX5("Port module event[error]: module 0, Cable error, Bus stuck (I2C or data shorted)"), KERNEL_MODULE_ERROR,
         "Port module event[error]: module 0, Cable error, Bus stuck (I2C or data shorted)"},
        {"mlx5_core " ADAPTER ": Port module event: module 1, Cable plugged", KERNEL_MODULE_PLUGGED,
         "Port module event: module 1, Cable plugged"},
        {"mlx5_core " ADAPTER " ens1np0: TX timeout detected", KERNEL_TRANSMIT_TIMEOUT, "TX timeout detected"},
        {"mlx4_core " ADAPTER ": Internal error detected:", KERNEL_FIRMWARE_CRASH, "Internal error detected"},
        {"mlx4_core " ADAPTER ": Bad cable detected on port 2\033", KERNEL_MODULE_ERROR,
         "Bad cable detected on port 2?"},
        {"bnxt_en " ADAPTER ": bnxt_re_is_fw_stalled: FW STALL Detected. cmdq[0x1]=0x3 ", KERNEL_COMMAND_TIMEOUT,
         "bnxt_re_is_fw_stalled: FW STALL Detected. cmdq[0x1]=0x3"},
        {"efa " ADAPTER " efa_0: The device didn't send any completion for admin cmd REG_MR(7) status 0 (ctx 0x1234)",
         KERNEL_COMMAND_TIMEOUT, "The device didn't send any completion for admin cmd REG_MR(7) status 0"},
        {"ice " ADAPTER " irdma0: HMC Error", KERNEL_FIRMWARE_CRASH, "HMC Error"},
        {"vfio-pci " ADAPTER ": PCIe Bus Error: severity=Uncorrectable (Fatal), type=Inaccessible", KERNEL_PCIE_ERROR,
         "PCIe Bus Error: severity=Uncorrectable (Fatal), type=Inaccessible"},
    };
    struct kernel_message message;

    FOREACH (line, cases) {
        ck_assert_msg(kernel_message_parse(record_of(7, 9, ADAPTER, line->message), &message) == 1, "%s",
                      line->message);
        ck_assert_str_eq(message.text, line->text);
        ck_assert_str_eq(message.address, ADAPTER);
        ck_assert(message.kind == line->kind && message.sequence == 7 && message.logged_at == 9);
    }
}

START_TEST(harmless_foreign_and_forged_lines_are_dropped)
{
    static const char *const others[] = {
        MLX5("ACCESS_REG(0x805) op_mod(0x1) failed, status bad operation(0x2), syndrome (0x305684), err(-22)"),
        MLX5("health recovery succeeded"),
        "mlx5_core " ADAPTER ": PCIe Bus Error: severity=Correctable, type=Physical Layer, (Receiver ID)",
        "mlx5_core " ADAPTER ": firmware says x:1:(pid 1): Fatal error 5 detected",
        "nvme " ADAPTER ": Fatal error 5 detected",
    };
    char by_a_program[] = "11,1,1,-;" CRASH "\n DEVICE=+pci:" ADAPTER "\n";
    char within_the_message[] = "3,1,1,-;" CRASH "\\x0a DEVICE=+pci:" ADAPTER "\n";
    struct kernel_message message;
    struct kernel_log log = {0};

    FOREACH (other, others)
        ck_assert_msg(kernel_message_parse(record_of(1, 1, ADAPTER, *other), &message) == 0, "%s", *other);
    ck_assert_int_eq(kernel_message_parse(record_of(1, 1, "./" ADAPTER, CRASH), &message), 0);
    ck_assert_int_eq(kernel_message_parse(by_a_program, &message), 0);
    ck_assert_int_eq(kernel_message_parse(within_the_message, &message), 0);

    make_sysfs();
    kernel_log_take(&log, &made_up_sysfs, record_of(1, 1, PLAIN_CARD, CRASH), 1);
    ck_assert_uint_eq(log.latest.size, 0);
    kernel_log_take(&log, &made_up_sysfs, record_of(2, 1, OTHER_ADAPTER, CRASH), 1);
    ck_assert_uint_eq(log.latest.size, sizeof(message));
    kernel_log_done(&log);
}

START_TEST(a_new_line_is_placed_between_two_looks_whatever_the_logs_clock_says)
{
    static const usec_t cases[][3] = {{0, 5, 5}, {0, 500, 200}, {100, 5, 100}, {100, 150, 150}, {100, 500, 200}};

    make_sysfs();
    FOREACH (times, cases) {
        CLEANUP(kernel_log_done) struct kernel_log log = {.read_at = (*times)[0]};

        kernel_log_take(&log, &made_up_sysfs, record_of(1, (*times)[1], ADAPTER, CRASH), 200);
        ck_assert_uint_eq(BUFFER_ITEMS(&log.latest, struct kernel_message)->logged_at, (*times)[2]);
    }
}

static const char *const lines[] = {
    [KERNEL_FIRMWARE_CRASH] = CRASH,
    [KERNEL_RECOVERY_FAILED] = MLX5("health recovery failed"),
    [KERNEL_SYNDROME] = MLX5("Health issue observed, EQ error, severity(3) ERROR:"),
    [KERNEL_HEARTBEAT_LOST] = MLX5("device's health compromised - reached miss count"),
    [KERNEL_COMMAND_TIMEOUT] = MLX5("NOP(0x80d) timeout. Will cause a leak of a command resource"),
    [KERNEL_START_FAILED] = MLX5("mlx5_init_one failed with error code -110"),
    [KERNEL_SLOT_POWER_LOW] = MLX5("Detected insufficient power on the PCIe slot (27W)."),
    [KERNEL_SLOT_POWER_ENOUGH] = MLX5("PCIe slot advertised sufficient power (75W)."),
    [KERNEL_OVERHEATING] = MLX5("High temperature on sensors with bit set 0 1"),
};
static const char *const addresses[] = {ADAPTER, OTHER_ADAPTER};
#define SERIES (LENGTH(lines) * LENGTH(addresses))
_Static_assert(SERIES > KERNEL_NEWS_LENGTH, "the news must sometimes come in parts");

/* A kernel whose log holds only the last lines, and a reader of it. */
static struct {
    size_t series[4096], written;
    struct kernel_log log;
} kernel;
#define RING_LENGTH 60

static void follow(struct kernel_totals *totals)
{
    struct kernel_news news;
    int r;

    for (size_t i = MAX(kernel.written, RING_LENGTH) - RING_LENGTH; i < kernel.written; i++)
        kernel_log_take(&kernel.log, &made_up_sysfs,
                        record_of(i, i, addresses[kernel.series[i] % 2], lines[kernel.series[i] / 2]), i);
    do {
        kernel_log_news(&kernel.log, &totals->cursor, &news);
        ck_assert_int_ge(r = kernel_totals_take(totals, &news), 0);
    } while (r > 0);
}

static void restart_reader(void)
{
    buffer_done(&kernel.log.latest);
    kernel.log = (struct kernel_log){.opened_at = kernel.log.opened_at + 1};
}

START_TEST(totals_are_exact_while_a_reader_lasts_and_no_restart_invents_a_line)
{
    struct kernel_totals totals = {0};
    uint64_t before[SERIES] = {0};

    make_sysfs();
    restart_reader();
    while (kernel.written + RING_LENGTH < LENGTH(kernel.series)) {
        bool new_reader = random_below(4) == 0, new_daemon = kernel.written == 0 || random_below(20) == 0;
        uint64_t added[SERIES] = {0};

        for (uint64_t count = 1 + random_below(RING_LENGTH); count > 0; count--)
            added[kernel.series[kernel.written++] = random_below(SERIES)]++;
        if (new_reader)
            restart_reader();
        if (new_daemon) {
            kernel_totals_done(&totals);
            totals = (struct kernel_totals){0};
        }
        follow(&totals);

        for (size_t i = 0; i < SERIES; i++) {
            uint64_t total;
            const struct kernel_message *last =
                kernel_totals_find(&totals, addresses[i % 2], (enum kernel_message_kind)(i / 2), &total);

            ck_assert_uint_eq(total, new_daemon ? 0 : before[i] + (new_reader ? added[i] > 0 : added[i]));
            ck_assert(added[i] == 0 || kernel.series[last->sequence] == i);
            before[i] = total;
        }
    }
    kernel_totals_done(&totals);
    restart_reader();
}

START_TEST(news_is_checked_and_a_newer_programs_kinds_are_skipped)
{
    struct kernel_news news = {.cursor = {1, 10}, .length = 1, .messages = {{.kind = KERNEL_MESSAGE_KINDS}}};
    CLEANUP(kernel_totals_done) struct kernel_totals totals = {0};

    ck_assert_int_eq(kernel_totals_take(&totals, &news), 0);
    ck_assert_uint_eq(totals.latest.size, 0);
    memset(news.messages[0].text, 'x', sizeof(news.messages[0].text));
    ck_assert_int_eq(kernel_totals_take(&totals, &news), -EBADMSG);
    ck_assert_int_eq(kernel_totals_take(&totals, &(struct kernel_news){.length = KERNEL_NEWS_LENGTH + 1}), -EBADMSG);
}

SUITE("kernel_log", each_drivers_line_gives_its_kind_and_only_the_drivers_words,
      harmless_foreign_and_forged_lines_are_dropped,
      a_new_line_is_placed_between_two_looks_whatever_the_logs_clock_says,
      totals_are_exact_while_a_reader_lasts_and_no_restart_invents_a_line,
      news_is_checked_and_a_newer_programs_kinds_are_skipped)
