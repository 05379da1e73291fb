#include <string.h>

#include "lib/net/statistics.h"
#include "tests/unit/suite.h"

#define IGNORED STATISTICS

/* The names are those of the drivers in Linux 6.12. */
static const struct {
    const char *driver, *name;
    enum statistic statistic;
    size_t slot;
} cases[] = {
    {"mlx5_core", "rx_prio3_pause", PAUSE_FRAMES_IN, 3},
    {"mlx5_core", "tx_prio7_pause_duration", PAUSE_TIME_OUT, 7},
    {"mlx5_core", "rx_global_pause_duration", PAUSE_TIME_IN, WHOLE_LINK},
    {"mlx5_core", "rx_prio0_marked", ECN_MARKS, 0},
    {"mlx5_core", "link_down_events_phy", LINK_DOWNS, WHOLE_LINK},
    {"mlx5_core", "rx_crc_errors_phy", CRC_ERRORS, WHOLE_LINK},
    {"mlx5_core", "rx_pcs_symbol_err_phy", PCS_SYMBOL_ERRORS, WHOLE_LINK},
    {"mlx5_core", "rx_err_lane_2_phy", LANE_CORRECTED_BITS, 2},
    {"mlx5_core", "outbound_pci_stalled_rd", PCIE_READ_STALL_PERCENT, WHOLE_LINK},
    {"mlx5_core", "outbound_pci_stalled_rd_events", PCIE_READ_STALL_SECONDS, WHOLE_LINK},
    {"mlx5_core", "rx_prio3_pause_transition", IGNORED},
    {"mlx5_core", "rx_pause_ctrl_phy", IGNORED},
    {"mlx5_core", "rx_bytes", IGNORED},
    {"mlx5_core", "rx_prio8_pause", IGNORED},
    {"mlx5_core", "rx_prio#_pause", IGNORED},
    {"mlx5_core", "rx_prio", IGNORED},
    {"mlx5_core", "", IGNORED},
    {"mlx4_en", "rx_pause_prio_3", PAUSE_FRAMES_IN, 3},
    {"mlx4_en", "tx_pause_duration_prio_0", PAUSE_TIME_OUT, 0},
    {"mlx4_en", "tx_pause", PAUSE_FRAMES_OUT, WHOLE_LINK},
    {"mlx4_en", "rx_crc_errors", CRC_ERRORS, WHOLE_LINK},
    {"mlx4_en", "rx_pause_transition_prio_3", IGNORED},
    {"bnxt_en", "tx_pfc_ena_frames_pri5", PAUSE_FRAMES_OUT, 5},
    {"bnxt_en", "pfc_pri3_rx_duration_us", PAUSE_TIME_IN, 3},
    {"bnxt_en", "rx_pause_frames", PAUSE_FRAMES_IN, WHOLE_LINK},
    {"bnxt_en", "rx_fcs_err_frames", CRC_ERRORS, WHOLE_LINK},
    {"bnxt_en", "rx_fec_uncorrectable_blocks", UNCORRECTABLE_BLOCKS, WHOLE_LINK},
    {"bnxt_en", "rx_bytes_pri3", PRIORITY_BYTES_IN, 3},
    {"bnxt_en", "tx_bytes_pri0", PRIORITY_BYTES_OUT, 0},
    {"bnxt_en", "rx_bytes_cos3", IGNORED},
    {"ionic", "rx_pripause_3_1us_count", PAUSE_TIME_IN, 3},
    {"ionic", "tx_pripause_7_1us_count", PAUSE_TIME_OUT, 7},
    {"ionic", "rx_pause_1us_count", PAUSE_TIME_IN, WHOLE_LINK},
    {"ionic", "frames_tx_pause", PAUSE_FRAMES_OUT, WHOLE_LINK},
    {"ionic", "frames_rx_bad_fcs", CRC_ERRORS, WHOLE_LINK},
    {"ionic", "frames_rx_pripause", IGNORED},
    {"bnxt_en", "rx_pfc_frames", IGNORED},
    {"bnxt_en", "[0]: rx_discards", IGNORED},
    {"ice", "rx_priority_3_xoff.nic", PAUSE_FRAMES_IN, 3},
    {"ice", "link_xon_tx.nic", PAUSE_FRAMES_OUT, WHOLE_LINK},
    {"ice", "rx_crc_errors.nic", CRC_ERRORS, WHOLE_LINK},
    {"ice", "rx_dropped.nic", DISCARDS_IN, WHOLE_LINK},
    {"ice", "rx_dropped", IGNORED},
    {"ice", "rx_bytes", IGNORED},
};

START_TEST(each_name_fills_its_own_slot_and_no_other)
{
    FOREACH (row, cases) {
        struct statistics statistics = {0};

        statistics_take(&statistics, ethernet_driver_find(row->driver), row->name, 42);
        for (enum statistic statistic = 0; statistic < STATISTICS; statistic++)
            for (size_t slot = 0; slot < SLOTS; slot++) {
                const struct statistic_reading *reading = &statistics.of[statistic][slot];
                bool expected = statistic == row->statistic && slot == row->slot;

                if (reading->known != expected || reading->value != (expected ? 42 : 0))
                    ck_abort_msg("%s of %s", row->name, row->driver);
            }
    }
}

START_TEST(both_kinds_of_intel_pause_frame_add_up)
{
    struct statistics statistics = {0};

    statistics_take(&statistics, ethernet_driver_find("ice"), "tx_priority_1_xon.nic", 3);
    statistics_take(&statistics, ethernet_driver_find("ice"), "tx_priority_1_xoff.nic", 40);
    ck_assert_uint_eq(statistics.of[PAUSE_FRAMES_OUT][1].value, 43);
}

START_TEST(what_mlx4_marks_as_invalid_is_unknown)
{
    struct statistics statistics = {0};

    statistics_take(&statistics, ethernet_driver_find("mlx4_en"), "rx_pause", UINT64_MAX);
    ck_assert(!statistics.of[PAUSE_FRAMES_IN][WHOLE_LINK].known);
}

START_TEST(a_representor_has_no_statistics_of_the_port)
{
    ck_assert_ptr_null(ethernet_driver_find("mlx5e_rep"));
}

static struct statistics mlx5_after(uint64_t bytes, uint64_t link_downs, bool is_in_guest)
{
    const struct ethernet_driver *driver = ethernet_driver_find("mlx5_core");
    struct statistics statistics = {0};

    statistics_take(&statistics, driver, "rx_bytes_phy", bytes);
    statistics_take(&statistics, driver, "link_down_events_phy", link_downs);
    statistics_take(&statistics, driver, "rx_crc_errors_phy", 0);
    statistics_drop_untrue(&statistics, driver, is_in_guest);
    return statistics;
}

START_TEST(zeros_that_a_guest_is_shown_are_unknown)
{
    ck_assert(!mlx5_after(0, 0, false).of[LINK_DOWNS][WHOLE_LINK].known);
    ck_assert(!mlx5_after(0, 0, false).of[CRC_ERRORS][WHOLE_LINK].known);
    ck_assert(!mlx5_after(900, 0, true).of[LINK_DOWNS][WHOLE_LINK].known);

    ck_assert(mlx5_after(900, 0, false).of[LINK_DOWNS][WHOLE_LINK].known);
    ck_assert(mlx5_after(900, 0, true).of[CRC_ERRORS][WHOLE_LINK].known);
    ck_assert(mlx5_after(900, 2, true).of[LINK_DOWNS][WHOLE_LINK].known);
}

START_TEST(priorities_that_share_a_queue_count_its_bytes_once)
{
    const struct ethernet_driver *driver = ethernet_driver_find("bnxt_en");
    const uint64_t bytes[WHOLE_LINK] = {500, 500, 500, 9000, 500, 500, 500, 40};
    struct statistics statistics = {0};
    uint64_t sum = 0;

    for (size_t priority = 0; priority < WHOLE_LINK; priority++) {
        char name[] = "rx_bytes_pri0";

        name[strlen(name) - 1] = (char)('0' + priority);
        statistics_take(&statistics, driver, name, bytes[priority]);
    }
    statistics_drop_untrue(&statistics, driver, false);
    FOREACH (reading, statistics.of[PRIORITY_BYTES_IN])
        sum += reading->known ? reading->value : 0;
    ck_assert_uint_eq(sum, 500 + 9000 + 40);
    ck_assert(statistics.of[PRIORITY_BYTES_IN][0].known);
}

SUITE("statistics", zeros_that_a_guest_is_shown_are_unknown, priorities_that_share_a_queue_count_its_bytes_once,
      each_name_fills_its_own_slot_and_no_other, both_kinds_of_intel_pause_frame_add_up,
      what_mlx4_marks_as_invalid_is_unknown, a_representor_has_no_statistics_of_the_port)
